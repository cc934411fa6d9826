"""SurveyMonkey's header: a row of questions, and under it a row of their parts or options."""

from coterie.files.headers import Row, squashed

_NO_PART = ("Response", "Open-Ended Response")


def joined(questions: Row, parts: Row) -> list[str | None] | None:
    """One name for each column; or None, if the second row is a respondent's."""
    names = [squashed(name or "") for name in questions]
    if "respondentid" not in names or parts[names.index("respondentid")] or not any(parts):
        return None
    unnamed = any(part and not name for name, part in zip(questions, parts, strict=True))
    if not (unnamed or "collectorid" in names or set(parts) & set(_NO_PART)):
        return None
    header: list[str | None] = []
    question = None
    for name, part in zip(questions, parts, strict=True):
        question = name or question
        header.append(f"{question} - {part}" if part and part not in _NO_PART else name)
    return header
