"""The headers of neo4j-admin's import, such as memberId:ID, :START_ID(Member) and age:int."""

import re

from coterie.core.errors import InputError
from coterie.core.tables import Kind
from coterie.files.sheet import Sheet, unused

_FIELD = re.compile(r"(.*?):([A-Za-z_]+)(\[\])?(?:\((.*)\))?(\{.*\})?")
_ROLES = {"ID": "person", "START_ID": "source", "END_ID": "target", "TYPE": "kind"}


def rename_columns(sheet: Sheet, stated: Kind | None) -> None:
    """Give the columns of such a sheet their plain names, and settle its kind."""
    fields = {name: field for name in sheet.header if (field := _FIELD.fullmatch(name))}
    roles = {field[2].upper(): name for name, field in fields.items()}
    linking = {"START_ID", "END_ID"} <= roles.keys()
    if not linking and not ("ID" in roles and ":ID" in roles["ID"]):
        return
    if sum(field[2] == "ID" for field in fields.values()) > 1:
        raise InputError("several columns make up its ids. Join them into one.")
    if linking and stated != "choices":
        start, end = roles["START_ID"], roles["END_ID"]
        shared = sheet.cells[start].is_in(sheet.cells[end].implode()).any()
        if fields[start][4] != fields[end][4] and shared:
            raise InputError(
                f"{start} and {end} use the same ids for different things. If the second are "
                "no people, say --as choices and leave out the file of their nodes."
            )
    names: dict[str, str] = {}
    for name, field in fields.items():
        role = field[2].upper()
        if role == "IGNORE" or (role == "LABEL" and sheet.cells[name].n_unique() <= 1):
            sheet.cells = sheet.cells.drop(name)
        else:
            plain = _ROLES.get(role) or field[1] or role.lower()
            names[name] = unused(plain, {*sheet.cells.columns, *names.values()})
    sheet.cells = sheet.cells.rename(names)
    sheet.kind = stated or ("ties" if linking else "people")
    sheet.typed = frozenset(sheet.header)
    what = "relationships" if linking else "nodes"
    sheet.notices.append(f"read it as {what} for neo4j-admin's import.")
