"""Finding the sentences that users say in their own voice, not paste, quote or act out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from turnkeep.profile.wording import APOSTROPHES, Rule, any_of

_HIDDEN = "\ufffc"
_FENCED = re.compile(r'(```|~~~|""")(?s:.*?)(?:\1|\Z)')
_QUOTED = re.compile(
    r'"[^"]{1,2000}+"|“[^“”]{1,2000}+”|«[^«»]{1,2000}+»|「[^「」]{1,2000}+」|`[^`\n]{1,400}+`'
    r"|(?<![\w'])['‘](?=\w)(?:[^'‘’\n]|(?<=\w)['’](?=\w)){1,400}+['’](?!\w)"
)
_SPEAKS = re.compile(r"\b(?:i|my|me|we|always|never)\b|[我私]", re.IGNORECASE)
_SENTENCE_END = re.compile(
    r"(?<=[.!?…؟।])(?<!\b[DM]r\.)(?<!\bMrs\.)(?<!\b(?:Ms|St|vs)\.)(?<!\.[a-zA-Z]\.)\s+|(?<=[。！？])"
)
_NOT_PROSE = re.compile(
    r"\s*+(?:>|//|/\*|#|--\s|<[\w/!]|\||\$ |(?:def|class|import|return|const|let|var) \w+\s?[(=:.])"
    r"|(?: {4}|\t)(?!\s*+[-*•])|.*(?:[{}]|\);|\w = \S.{0,200})\s{0,9}$"
)
_LETTER_START = re.compile(
    r"\s*+(?:(?:from|subject|sent|cc):\s|dear \w|to whom it may|-{2,}+ ?(?:forwarded|original)"
    r"|begin forwarded|on .{5,80} wrote:)",
    re.IGNORECASE,
)
_GREETING = re.compile(r"\s*+(?:hi|hello|hey)\b[\w .]{0,30}[,!]\s*$", re.IGNORECASE)
_SIGN_OFF = re.compile(
    r"\s*+(?:(?:best|kind|warm) )?(?:regards|sincerely|best|cheers|thanks|wishes|yours \w+),\s*$",
    re.IGNORECASE,
)
_SPEAKER = re.compile(r"\s*+(?:\[[^\]]{1,30}\] ?)?([A-Z][\w.]{0,20}(?: \w{1,20})?): \S")
_MY_LABELS = re.compile(
    r"note|context|also|update|fyi|btw|ps|background|about me|edit|question|goal|diet|name|job"
    r"|location|allergies|age|pronouns",
    re.IGNORECASE,
)
_DOCUMENT = any_of(
    """e-?mail letter message text essay paragraph passage sentences? article post review story poem
    transcript document diary lyric riddle draft note comment bio resume cv lyrics script
    dialog(?:ue)? conversation
    excerpt quote tweet statement speech ticket chat reply entry examples? input prompt"""
)
_EDIT = any_of(
    """translate proofread rewrite rephrase paraphrase summari[sz]e reword edit correct polish fix
    improve classify analy[sz]e shorten check review continue complete extract reply respond
    critique grade rate convert repeat"""
)
_SAID = any_of(
    "wrote writes said says sent asked asks posted replied reads texted emailed told_me goes"
)
# What follows one of these is material to work on, or somebody else's words.
_HANDS_OVER = Rule(
    rf"(?:^|[,.] |\b(?:please|you|me|and) ){_EDIT}\b[^:]{{0,100}}:(?!//)"
    rf"|\b(?:{_DOCUMENT}|{_SAID})\b[^:.]{{0,40}}:(?![/\d])(?<!note:)"
    rf"|\b(?:the following|this|below) {_DOCUMENT}\b(?=[^.]{{0,60}}[.?:]?$)"
    rf"|\b{_SAID}(?: me)? (?:this|the following)\W*$|\briddle\b"
    r"|\bmake this (?:sound|more|less|read)\b"
    rf"|(?:^|\b(?:please|you) ){_EDIT} (?:my|the) (?:{_DOCUMENT}|grammar|spelling)(?: please)?\W*$"
    rf"|\b{_DOCUMENT} below\b|^(?:please )?{_EDIT} (?:the following\b|(?:this|these)"
    rf"(?:\W*$|\W\W| (?:\w+ )?{_DOCUMENT}\b| (?:to|into|in|from|for|please|and|so|as|one)\b))"
    r"|\b(?:put|turn|say) (?:this|these)\b[^:]{0,40}:"
    r"|\b(?:(?:write|draft|compose|generate)(?![^:]{0,40}\b(?:plan|recipe|menu|routine|itinerary))"
    r"|(?:got|received|found|saw|read) this)\b[^:]{0,100}:(?![/\d])"
)
# People tell the truth to an assistant cast as one of these.
_ADVISER = any_of(
    """assistant help coach tutor teacher trainer advis[eo]r expert consultant mentor planner agent
    nutritionist dietitian therapist doctor guide chef engineer developer editor"""
)
_MAKE_BELIEVE = Rule(
    r"\b(?:role[- ]?play\b(?! games?)|let'?s (?:pretend|play|say|imagine|assume|suppose)"
    r"|(?:stay|remain) in character"
    r"|for my (?:novel|story|screenplay):"
    r"|in (?:this|the|my|our) (?:story|scene|scenario|novel|game|dream)"
    r"|in (?:the )?first person|(?:for|as) (?:a|my) character"
    r"|from the (?:perspective|point of view)"
    r"|hypothetical|for the sake of argument|you(?: will|'ll) (?:play|be my)|i(?: will|'ll) play)"
    r"|(?:^|(?<!forward)(?<!now on)[,:] |\b(?:please|to|now|you) )"
    r"(?:pretend|imagine|suppose|assume)\b"
    rf"|^say (?:that )?i\b|(?:\bact as|^you(?: are|'re)(?: now| playing)?) (?:an?|my|the) "
    rf"(?!.{{0,40}}{_ADVISER})"
)
_NUMBER = Rule(r"(?i)\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twice|half)\b")
_PUZZLE = Rule(
    r"(?i)\bhow (?:many|much|old)\b[^.?!]{0,60}\b(?:left|remain\w*|in total|altogether|do i have)\b"
)


@dataclass(frozen=True, slots=True)
class Sentence:
    """`visible` is as long as `text`, with quotations blanked and apostrophes straightened.

    `follows` is true if it goes on from the sentence before, on the same line.
    """

    text: str
    visible: str
    follows: bool


def wholly_quoted(message: str) -> str | None:
    """The inside of a message that is one quotation and nothing else."""
    found = _QUOTED.fullmatch(message.strip().removesuffix("."))
    return found[0][1:-1] if found and not found[0].startswith("`") else None


def own_sentences(message: str) -> Iterator[Sentence]:
    if _PUZZLE.search(message) and _NUMBER.search(message):
        return
    message = _FENCED.sub(f"\n{_HIDDEN}\n", message)
    visible = _QUOTED.sub(_blank, message).translate(APOSTROPHES)
    lines = visible.split("\n")
    pasted = _pasted_lines(lines)
    offset = 0
    for number, line in enumerate(lines):
        if number not in pasted and line.strip() and not _NOT_PROSE.match(line):
            for place, (start, end) in enumerate(_sentence_spans(line)):
                lower = line[start:end].lower()
                turn = _HANDS_OVER.search(lower) or _MAKE_BELIEVE.search(lower)
                stop = start + turn.start() if turn else end
                yield Sentence(message[offset + start : offset + stop], line[start:stop], place > 0)
                if turn and not _is_set_apart(visible, offset + start + turn.end(), offset + end):
                    return
        offset += len(line) + 1


def _is_set_apart(visible: str, start: int, end: int) -> bool:
    """Whether quotes or a fence mark where the material ends, so that the user speaks on."""
    return _HIDDEN in visible[start:end] or visible[end : end + 9].lstrip().startswith(_HIDDEN)


def _blank(quotation: re.Match[str]) -> str:
    text = quotation[0]
    return _HIDDEN * len(text) if _SPEAKS.search(text) or text.count(" ") > 4 else text


def _sentence_spans(line: str) -> Iterator[tuple[int, int]]:
    start = len(line) - len(line.lstrip(" \t-*•"))
    for gap in _SENTENCE_END.finditer(line):
        yield start, gap.start()
        start = gap.end()
    if line[start:].strip():
        yield start, len(line.rstrip())


def _pasted_lines(lines: list[str]) -> set[int]:
    """Letters, from their head to their signature, and the lines of a transcript."""
    pasted: set[int] = set()
    if len(lines) == 1 and not _LETTER_START.match(lines[0]):
        return pasted
    last_sign_off = max((n for n, line in enumerate(lines) if _SIGN_OFF.match(line)), default=-1)
    # A message that opens with a greeting and ends at its signature is addressed to the assistant.
    first = 0 if any(map(str.strip, lines[last_sign_off + 2 :])) else 1
    in_letter = False
    spoken = []
    for number, line in enumerate(lines):
        if _LETTER_START.match(line) or (first <= number < last_sign_off and _GREETING.match(line)):
            in_letter = True
        if in_letter:
            pasted.update((number, number + 1))
            in_letter = not _SIGN_OFF.match(line)
        elif (speaker := _SPEAKER.match(line)) and not _MY_LABELS.fullmatch(speaker[1]):
            spoken.append(number)
    return pasted.union(spoken) if len(spoken) > 1 else pasted
