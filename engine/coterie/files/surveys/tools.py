"""What each survey tool adds to the answers: its ids, its bookkeeping and its trial runs."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from coterie.core.words import listed
from coterie.files.headers import id_column, spellings, squashed
from coterie.files.sheet import Sheet


@dataclass(frozen=True)
class Tool:
    """A pattern fits a column by its name as it is, in lower case, or as `squashed` has it.

    Any one of `signs` shows the tool; each is patterns, between spaces, that must all fit.
    `bookkeeping` fits the columns that are no answers. `ids` has patterns for Coterie's own
    columns, the best first. `trials` has, by column, the values that mark no real respondent.
    """

    name: str
    signs: tuple[str, ...]
    bookkeeping: str
    ids: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    trials: Mapping[str, str] = field(default_factory=dict)


_CONTACT = "|ip(addr|address)?|email(address)?"
QUALTRICS = Tool(
    "Qualtrics",
    (
        "responseid recordeddate|startdate ipaddress|finished|progress",
        "responseid recordeddate",
        "responseset|recipientlastname|durationinseconds startdate|responseid",
        "q_(totalduration|recaptcha.*|relevantid.*|ballotbox.*|url|datapolicyviolations)",
    ),
    "(start|end|recorded)date|status|progress|durationinseconds|finished|response(id|set)"
    "|recipient(lastname|firstname|email|name)|external(data)?reference"
    "|location(latitude|longitude|accuracy)|distributionchannel|userlanguage"
    "|q(recaptcha|relevantid|ballotbox|url|totalduration).*|Q_[A-Z].*"
    "|.+(firstclick|lastclick|pagesubmit|clickcount)"
    "|.+_(Browser|Version|Operating[ _]System|Resolution)|.+_DO(_.+)?|DO-(Q|BL|BR)-.+"
    "|ipaddress|EmailAddress",
    trials={
        "status": "1|2|8|9|12|17|40|.*(preview|survey test|spam).*",
        "distributionchannel": "preview|test",
    },
)
KOBO = Tool(
    "KoBo",
    (
        "_uuid|_submission_time|_validation_status|_submitted_by|__version__",
        "_id _index|_status",
        "(meta[-/])?instanceid submissiondate|deviceid",
    ),
    "_(id|uuid|submission_time|validation_status|notes|status|submitted_by|tags|index"
    "|xform_id_string|attachments|geolocation)|_+version_*[0-9]*|(meta[-/]|formhub/).+"
    "|start|end|(start|end)time|today|deviceid|subscriberid|simserial|imei|phonenumber|username"
    "|audit(url)?|instanceid|submissiondate|submitter(id|name)|KEY|formversion|reviewstate"
    "|attachments(present|expected)" + _CONTACT,
    ids={"person": ("_uuid", "(meta[-/])?instanceid")},
)
TOOLS = (
    QUALTRICS,
    KOBO,
    Tool(
        "SurveyMonkey",
        ("collectorid respondentid|startdate|ipaddress",),
        "(respondent|collector)id|(start|end)date|date(created|modified)|(first|last)name"
        "|custom(data)?[0-9]*" + _CONTACT,
    ),
    Tool(
        "REDCap",
        (
            "redcap_.+",
            ".+_timestamp .+_complete",
            "recordid .+_complete|complete|eventname|repeatinstance",
        ),
        r"redcap_.+|.+_(complete|timestamp)|complete[0-9]*|survey(timestamp[0-9]*|identifier)"
        "|eventname|repeat(instrument|instance)|dataaccessgroup" + _CONTACT,
        ids={"person": (".+",)},  # A project may rename record_id, but it comes first.
    ),
    Tool(
        "LimeSurvey",
        ("lastpage|startlanguage|ipaddr|refurl", "submitdate seed|datestamp|token"),
        "id|responseid|submitdate|datesubmitted|lastpage|startlanguage|seed|token|accesscode"
        "|startdate|datestarted|datestamp|datelastaction|refurl|referrerurl|(first|last)name"
        "|totaltime|(group|question) time: .+" + _CONTACT,
    ),
    Tool("LimeSurvey", ("interviewtime lastpage|submitdate",), "interviewtime|.+Time[0-9]*"),
    Tool(
        "oTree",
        (r"participant\.(code|id_in_session|_.+)",),
        r"participant\.(_.+|id_in_session|code|label|visited|payoff.*|time_started.*|mturk_.+"
        r"|ip_address|exclude_from_data_analysis)|session\.(?!config\.).+"
        r"|session\.config\.(name|participation_fee|real_world_currency_per_point)"
        r"|(.+\.)?(player\.(id_in_group|payoff)|group\.id_in_subsession|subsession\.round_number)",
        ids={"person": (r"participant\.code",)},
        trials={r"participant\._is_bot": "1|true", r"session\.is_demo": "1|true"},
    ),
    Tool("Google Forms", ("Timestamp emailaddress|Username",), "timestamp|username" + _CONTACT),
    Tool(
        "Microsoft Forms",
        ("starttime completiontime",),
        "(start|completion|lastmodified)time" + _CONTACT,
    ),
    Tool(
        "Network Canvas",
        ("networkcanvas(ego)?uuid",),
        "networkcanvas.+|nodeid|session(start|finish|exported)|appversion|commithash"
        "|.+_([xy]|screenSpace[XY])",
        ids={
            "person": ("networkcanvasuuid", "networkcanvasegouuid"),
            "source": ("networkcanvassourceuuid",),
            "target": ("networkcanvastargetuuid",),
        },
    ),
    Tool("Gephi", ("id label timeset",), "timeset|[xyzrgb]|size|color"),
)
_OLDER_QUALTRICS = (
    *("ResponseID", "ResponseSet", "RecipientName", "ExternalDataReference", "RecipientEmail"),
    *("IPAddress", "Status", "StartDate", "EndDate", "Finished"),
)


def _fitting(pattern: str, header: Sequence[str]) -> list[str]:
    fits = re.compile(pattern).fullmatch
    return [name for name in header if fits(name) or fits(name.lower()) or fits(squashed(name))]


def tools_of(sheet: Sheet) -> list[Tool]:
    """The tools that wrote the sheet. Takes Qualtrics' extra header rows out of it."""
    known = [QUALTRICS] * _strip_qualtrics_rows(sheet)
    header = sheet.header
    return [
        tool
        for tool in TOOLS
        if tool in known
        or any(all(_fitting(part, header) for part in sign.split()) for sign in tool.signs)
    ]


def _strip_qualtrics_rows(sheet: Sheet) -> bool:
    spelled = spellings(sheet.header)
    older = {spelled.get(f"v{place}", ""): name for place, name in enumerate(_OLDER_QUALTRICS, 1)}
    first_id = pl.col(spelled.get("v1", "")).head(1).str.contains(r"^(Response ?ID|R_\w+)$").any()
    if "" not in older and sheet.cells.select(first_id).item():
        free = {old: new for old, new in older.items() if new not in sheet.header}
        sheet.cells = sheet.cells.rename(free)
    top = sheet.cells.head(2)
    extra = pl.any_horizontal(pl.lit(False), pl.exclude("line").str.contains(r"^\{.ImportId"))
    if ids_column := spellings(sheet.header).get("responseid"):
        extra |= pl.lit(top[ids_column]).is_in(["Response ID", "ResponseID"])
    lines = top.filter(extra)["line"].to_list()
    if lines:
        sheet.leave_out(pl.col("line") <= max(lines), "Qualtrics' extra header rows")
    return bool(lines)


def id_columns(header: Sequence[str], tools: Sequence[Tool]) -> dict[str, str]:
    """The tools' names for Coterie's columns. A column that plainly holds the person stays so."""
    found = {}
    for tool in tools:
        for ours, patterns in tool.ids.items():
            if names := [name for pattern in patterns for name in _fitting(pattern, header)]:
                found[ours] = names[0]
    if found and id_column(header):
        found.pop("person", None)
    return found


def strip(
    sheet: Sheet, tools: Sequence[Tool], needed: Collection[str], later: Collection[str | None]
) -> list[str]:
    """Keep only respondents and their answers, and return the names of the bookkeeping.

    The columns in `later` stay for now, because nominations or visits refer to them.
    """
    header, dropped = sheet.header, list[str]()
    for tool in tools:
        # A survey without Qualtrics' own dates may have a question called status.
        if tool is not QUALTRICS or _fitting("startdate|ipaddress", header):
            for pattern, values in tool.trials.items():
                for name in _fitting(pattern, sheet.header):
                    trial = pl.lit(sheet.cells[name]).str.contains(f"(?i)^({values})$")
                    sheet.leave_out(trial, "previews, tests or spam")
        own = _fitting(tool.bookkeeping, header)
        if tool is KOBO:  # It gives tick boxes twice: together, and each in a column.
            own += sorted({name.rpartition("/")[0] for name in header} & set(header))
        if own := [name for name in dict.fromkeys(own) if name not in (*needed, *dropped)]:
            sheet.notices.append(f"read it as from {tool.name}, and left out {listed(own)}.")
            dropped += own
    sheet.cells = sheet.cells.drop(name for name in dropped if name not in later)
    return dropped
