"""The grammatical forms in which people describe themselves.

English marks what lasts by the simple present, so a verb in that tense counts unless it is known
to steer the conversation. Other tenses count only with a sign that they still matter.
"""

from turnkeep.profile import vocabulary as v
from turnkeep.profile.fact import Category
from turnkeep.profile.wording import Rule, any_of

_ADVERB = any_of(
    r"""now currently also both too even always usually never only rarely seldom hardly ever long
    no_longer so more rather(?=_\w+(?:ed|ive)\b) \w{3,}ly(?<!apply)(?<!reply)(?<!supply)"""
)
_HOW = rf"(?:(?:{_ADVERB}|do not|tend (?:not )?to|try (?:not )?to) )*+"
_AM = rf"{_HOW}(?:am|are|have {_HOW}been) (?:(?:not|{_ADVERB}) )*+"
_OBJECT = rf"(?! {v.POINTER}\b)"
_PREPOSITION = "(?:of|to|about|with|by|in|on|at|for|towards?|around)"
_HABIT = any_of(
    r"""always usually never rarely only every each daily weekly twice once_a easily best whenever
    (?:mon|tues|wednes|thurs|fri|satur|sun)days weekends mornings evenings nights for_a_living"""
)
_LONG_AGO = any_of(
    r"""since in_(?:19|20)\d\d years? decades? months all_my_life as_a_(?:child|kid|teen\w*)"""
)
_CHOOSES = any_of(
    """prefer(?:red)? favou?r avoid refuse value prioriti[sz]e insist_on oppose object_to believe_in
    care_(?:about|for) steer_clear stay_away shy_away stick_(?:to|with) require boycott opt
    gravitate lean struggle thrive dread fear resent distrust crave swear_by"""
)
_FEELING = any_of(
    """aversion preference fear phobia passion dislike distaste interest love soft_spot sweet_tooth
    policy objection tolerance patience weakness trouble difficulty hard_time desire rule"""
)
_UNWELL = any_of(
    r"""(?:sea|car|air|motion_?)?sick anxious nauseous dizzy bored overwhelmed migraines headaches
    uncomfortable distracted nervous ill hives a_rash a_headache claustrophobic restless stressed"""
)
_AUXILIARY = any_of(
    "am are is have has can could will would shall should may might must and or in to not a of the"
)

# Only as the head of its phrase: "a model" is passing, "a model railway" is not.
_PASSING = (
    rf"{v.PASSING_THING}\b(?=$|[^\w -]| (?:{_PREPOSITION}|that|which|when|where|and|but|or|like"
    r"|what|why|how|from|here|below|called|named|is|are|\w+ing)\b)"
)
_TASTE = any_of(
    r"""appeal get_along never_got_into passion enjoy prefer\w* (?:things|learn)_better
    important_to_me matters?_to_me any_day could_(?:n?ever) (?:i|we)_(?:love|hate|like_most)
    can_not_stand my_cup_of_tea pet_peeve"""
)

_Forms = tuple[tuple[str, Category | None], ...]

# Read in order against what follows "I". The first match decides, and None means no fact.
_PREDICATES: _Forms = (
    (
        rf"{_HOW}(?:{v.LIKES}|{v.DISLIKES}|prefer) (?:it when|it if|that \w+s |how (?!you|it|th))",
        "preference",
    ),
    (rf"(?:have )?{_HOW}(?:{v.LIKES}|{v.DISLIKES}|{_CHOOSES})\b{_OBJECT} .", "preference"),
    (rf"have {_ADVERB} (?:{v.LIKES}|{v.DISLIKES}|enjoye|favou?re)d\b{_OBJECT}", "preference"),
    (rf"(?:only|never) (?:eat|drink|buy|wear|watch|read|fly|listen|shop){_OBJECT} .", "preference"),
    (rf"would {_HOW}(?:prefer|rather|sooner)\b{_OBJECT} .|would .* any day$", "preference"),
    (rf"would (?:like|love|want) to (?:avoid|stay away|steer clear)\b{_OBJECT}", "preference"),
    (
        rf"(?:will|would) (?:never|only|not(?: ever)?) "
        rf"(?!(?:{v.TALK}|be|have|do)\b(?! foot))\w+{_OBJECT} .",
        "preference",
    ),
    (
        rf"{_HOW}find (?:it (?:\w+ ){{1,2}}(?:to|when)|(?!{v.POINTER}\b|out\b|an?\b|no\b)\S+) \w",
        "preference",
    ),
    (
        rf"(?:think|believe|feel|consider)(?: that)?{_OBJECT} (?!i\b|my\b|the\b)"
        rf".{{3,60}} (?:(?:is|are) {v.VERDICT}\b|should (?:be|not|never))",
        "preference",
    ),
    (rf"{_HOW}(?:get|feel|become) (?:\w+ )?{_UNWELL}\b(?! today| now|$)", "preference"),
    (rf"{_HOW}(?:appreciate|admire){_OBJECT} (?!the\b|all\b|any\b)\w", "preference"),
    (
        rf"do not (?:ever )?(?:want|wish|mind){_OBJECT} (?!to (?:know|ask|see|bother))"
        rf"(?!.*\b{v.PASSING_THING}\b)\w",
        "preference",
    ),
    (r"need .{3,40} to (?:concentrate|focus|sleep|function|relax|learn|feel)\b", "preference"),
    (r"(?:need|want) (?:(?:all )?(?:my|our) \w+(?: \w+)? to be|to keep my)\b", "preference"),
    (
        r"(?:must(?: not)?|have to|need to|want to) (?:avoid|limit|eat|follow|stick|stay away)\b"
        + _OBJECT,
        "preference",
    ),
    (
        rf"can (?:not|only|never|no longer|barely) "
        rf"(?!(?:{v.TALK}|be|do(?! \w{{5}})|make|run|help)\b)"
        rf"\w+\b{_OBJECT}(?! (?:the|why)\b)",
        "preference",
    ),
    (r"(?:can (?:speak|play|read|drive|swim|cook|code|afford)|look after)\b" + _OBJECT, "detail"),
    (rf"{_AM}using{_OBJECT} (?!the\b|an?\b)(?!.*\b{v.PASSING_THING}\b)", "context"),
    (
        rf"{_AM}(?:tired of|bored (?:of|by|with)|happy with|worried about){_OBJECT} (?!the\b)",
        "detail",
    ),
    (rf"{_HOW}have (?:an? |no |zero )?(?:[\w-]+ ){{0,2}}{_FEELING}\b", "preference"),
    (rf"{_AM}(?:(?:an? )?(?:\w+ )?fan|into|against|all (?:for|about))\b{_OBJECT}", "preference"),
    (
        rf"{_AM}(?:{v.TRAIT}\b|\d\d?(?:$|,| ?(?:years?|yo|y/o|now|and|[mf])\b)|from |based "
        r"|located |called |named |fluent |in my (?:\w+ )?\w+ties)",
        "identity",
    ),
    (rf"{_AM}(?:{v.PROJECT}\b{_OBJECT}|on (?:\w+ )?(?:leave|holiday|vacation))", "context"),
    (rf"have {_HOW}been \w+ing\b{_OBJECT}.*\b{_LONG_AGO}\b", "detail"),
    (rf"{_AM}(?:a (?:bit|little) of an? \w|(?:good|great|happiest) (?:at|with|when) )", "detail"),
    (rf"{_AM}(?:an? (?:bot|robot|human)|open to (?:any|suggestions|ideas))\b", None),
    (rf"{_AM}(?:{v.PASSING_STATE}\b|{v.POINTER}\b|\w+ing\b(?<!willing))", None),
    (rf"{_AM}(?:an? |the \w+(?: \w+)? (?:of|at|for|in) |someone |the (?:kind|type) )", "identity"),
    (rf"{_AM}(?!{_PREPOSITION}\b|off |away )[a-z-]+ {_PREPOSITION}\b{_OBJECT} .", "preference"),
    (rf"{_AM}(?:in|at) (?!my\b|\w+$|charge|\w+ (?:school|year|grade))", "context"),
    (rf"{_AM}(?!the\b)(?!.*\b{v.POINTER}$)\w", "detail"),
    (
        r"(?:want|plan|hope|intend|aim|would like|would love) to (?:learn|become|lose|move|retire"
        r"|quit|adopt|save|run a (?:half )?marathon)\b(?! (?:about|more|how|th|on\b))",
        "context",
    ),
    (
        r"(?:have )?(?:moved|relocated) (?!(?:back |from .{1,40} )?to |house|here|out|away|in\b)",
        None,
    ),
    (
        r"(?:have )?(?:stopped|switched|started|joined) the (?!.*\b(?:team|club|choir|army|navy))",
        None,
    ),
    (rf"(?:have )?{_HOW}{v.LIFE_EVENT}\b(?! (?:it|this|that|them|you|think)\b)", "detail"),
    (rf"have never (?!seen|heard|thought|said)\w+{_OBJECT} .", "detail"),
    (rf"(?:have )?(?!{v.TALK}){v.PAST}\b{_OBJECT}.*\b{_LONG_AGO}\b", "detail"),
    (rf"(?:have|got|have got) (?:an? |the )?(?:\w+ )?(?:{v.AILMENT}|{v.OCCASION})$", "context"),
    (rf"{_HOW}(?:have|own|use|run)(?: got)? (?:[\w'-]+ ){{0,3}}{_PASSING}", None),
    (
        rf"{_HOW}have (?:got )?(?!(?:to|been|not|the|nothing|{v.POINTER}|{v.PAST})\b"
        r"|\w+en\b(?<!seven)(?<!\bten)(?<!teen)(?<!children))\w",
        "detail",
    ),
    (rf"{_HOW}(?:live|reside|work|speak|go by|come from|study|teach)\b{_OBJECT} .", "identity"),
    (
        rf"(?=.*\b{_HABIT}\b){_HOW}"
        rf"(?!(?:{_AUXILIARY}|{v.PAST}|mean|think|see|know)\b)[a-z]+{_OBJECT} "
        rf"(?!.*\b{v.PASSING_THING}\b)",
        "detail",
    ),
    (rf"{_HOW}(?:{_AUXILIARY}|{v.TALK}|{v.PAST}|\w+ing(?<!\bsing)(?<!bring))\b", None),
    (rf"{_HOW}(?!(?:do|{v.LIKES}|{v.DISLIKES})$)[a-z]{{2,}}(?:$|{_OBJECT} .)", "detail"),
)

_REPORTS = any_of("said says asked asks told tells thinks? sent wrote keeps wants? needs? gave")
_PRESENT = rf"(?:is|are|has|have|can not|does not|do not|(?!{_REPORTS}\b)[a-z]{{2,}}[^\Ws']s)"
_MOVES_ME = any_of(
    """annoys? bores? scares? terrif(?:y|ies) bothers? stress(?:es)? drains? fascinates?
    relax(?:es)? irritates? frustrates? exhausts? overwhelms? disgusts? freaks? creeps?
    grosse?s? calms? excites?
    (?:puts?|turns?)(?=_me_off) drives?(?=_me_(?:crazy|nuts|mad|up)) keeps?(?=_me_(?:up|awake|sane))
    (?:do|does)_not_(?:agree_with|appeal_to|interest|suit|work_for|sit_well_with) appeals?_to
    ha(?:s|ve)_(?:never|always)_(?:appealed_to|interested|bored|scared|fascinated)"""
)
_THING = rf"(?!(?:{v.POINTER}|he|she|they|sounds?|looks?|seems?|works|the \w+ you)\b)"

_OTHER_FORMS: _Forms = (
    (
        r"my (?:\S+ )?(?:favorite|preferred|go-to|ideal|taste|preference|pet peeve)\b"
        rf"|{_THING}.{{2,60}} (?:is|are|has become) (?:now )?my "
        r"(?:\S+ ){0,2}(?:favorite|go-to)\b",
        "preference",
    ),
    (
        r"my (?:new |full |first |last |legal |current |home |work )?(?:name|nickname|pronouns"
        r"|birthday|age|e-?mail(?: address)?|phone number|number|address|time ?zone|job(?: title)?"
        r"|title|role|employer|occupation|home(?:town)?|(?:native|first) language|mother tongue)"
        r" (?:is|are|has changed|changed)\b",
        "identity",
    ),
    (rf"(?:my|our) (?:[\w'-]+ ){{0,2}}(?:{v.PASSING_THING}|{_REPORTS}|here)\b", None),
    (r"(?:my|our) (?:[\w'-]+ ){1,4}(?:is|are) (?:not )?(?:\w+ing|broken|slow|dead)\b", "context"),
    (
        rf"(?:my|our) (?:[\w-]+ ){{0,3}}{v.RELATION}\b(?:'s \w+)?,?(?: \w+,?)?? (?:and i|turned"
        r"|moved|died|passed|started|was (?:born|diagnosed)|live|love|hate|work|go|eat)\b"
        rf"|(?:my|our) (?:[\w'-]+,? ){{1,4}}{_PRESENT} (?!{v.POINTER}\b)\w",
        "detail",
    ),
    (
        rf"{_THING}.{{3,80}} (?:(?:makes?|gives?|leaves?) me (?:feel )?(?:{_UNWELL}|happy|cringe)"
        rf"|{_MOVES_ME} me|(?:is|are) (?:not )?(?:for me|my (?:thing|cup of tea|style|passion|jam))"
        r"|(?:is|are|matters?|tastes?|feels?|beats) "
        r"(?:(?!clear|new\b|fine|ok|good|enough|working|loading)\S+ ){0,5}"
        r"(?:to|for) me$)\b",
        "preference",
    ),
    (rf"{_THING}(?:\w+ ){{0,3}}\w+(?: only for me|, always)$", "preference"),
    (rf"(?:for|to) me,? {_THING}.{{3,60}} (?:is|are|matters?|beats?|comes?)\b", "preference"),
    (
        rf"(?:as|being) an? (?:[\w-]+ ){{0,3}}(?:{v.TRAIT}|{v.ROLE})\b|as someone (?:who|with) "
        rf"|(?:[\w-]+ ){{0,3}}(?:{v.TRAIT}|{v.ROLE}) here$|(?:{v.DIET}|left-?handed|keto)(?: now)?$"
        r"|(?:he|she|they)/(?:him|her|them)\b|(?:the )?name is \w+$|(?:based|living) in \w"
        r"|(?:everyone|people|(?:my )?friends) calls? me "
        r"|\w+ is (?:not )?my \w+ language|\w+ is (?:my )?home now$"
        r"|(?:name|location|pronouns|age|job|diet): \w|\d\d ?[mf](?: here)?(?:$|,)"
        r"|\d\d ?(?:yo|y/o)\b",
        "identity",
    ),
    (
        rf"(?:(?:not an?|big|huge) (?:\w+ )?fan|obsessed(?= with))\b(?! \w+ {v.POINTER}\b)",
        "preference",
    ),
    (
        r"(?:allergic to|diagnosed with) \w"
        r"|(?:[\w-]+,? ){1,5}(?:allergy|intolerant)(?: here)?(?:$|,| so )"
        r"|(?:allerg(?:y|ies)|medications?|meds|(?:medical )?conditions?): \w"
        r"|(?:type [12] )?(?:diabetic|c(?:o)?eliac|asthmatic|epileptic)(?: here)?(?:$|,)"
        r"|\d+ (?:weeks|months) pregnant",
        "safety",
    ),
)

_PREDICATE_RULES = tuple((Rule(pattern), category) for pattern, category in _PREDICATES)
_OTHER_RULES = tuple((Rule(pattern), category) for pattern, category in _OTHER_FORMS)
# "We" often means the user and the assistant, so it counts with fewer verbs.
_SHARED_LIFE = Rule(
    rf"{_HOW}(?:live|use|own|run|deploy|keep|eat|rent|speak|homeschool|{v.LIKES}|{v.DISLIKES}"
    rf"|{_CHOOSES}|are (?:{v.TRAIT}|{v.PROJECT}|based|an? )|(?:have )?{v.LIFE_EVENT}"
    rf"|(?:do not )?have (?:\w+ ){{0,3}}(?:{v.RELATION}|car|house|garden|employees))\b"
)


# Whatever its form, a clause that joins the speaker to a word of taste is a preference.
_OWN_TASTE = Rule(
    rf"(?=.*\b(?:i|me|my)\b)(?=.*\b{_TASTE}\b)"
    r"(?!.*\b(?:you|your|if|whether|will|would|hope|glad|say\w*|said|thinks)\b)"
    rf"(?!.*\b{_TASTE}\w* (?:{v.POINTER}\b(?! \w+s )|$))"
)
_ABOUT_THE_TASK = Rule(
    r"(?:\S+ ){1,5}(?:this|that)$|use \w+(?:\.[a-z_]{5}|\()"
    r"|(?:\S+ ){1,2}(?:when|where|what|how) (?:this|that) \w+(?: \w+)?$"
)


def category_by_form(clause: str) -> Category | None:
    subject, _, predicate = clause.partition(" ")
    own = subject == "i" or (subject == "we" and _SHARED_LIFE.match(predicate))
    rules, words = (_PREDICATE_RULES, predicate) if own else (_OTHER_RULES, clause)
    if own and _ABOUT_THE_TASK.match(predicate):
        return None
    category = next((kind for rule, kind in rules if rule.match(words)), None)
    return category or ("preference" if _OWN_TASTE.match(clause) else None)
