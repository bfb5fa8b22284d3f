"""The word lists behind the rules, as patterns over plain clauses."""

from turnkeep.profile.wording import any_of

RELATION = any_of(
    r"""wife husband partner spouse (?:girl|boy)friend fianc[eé]e? sons? daughters? kids? child(?:ren)?
    baby toddler twins m[ou]m mother dad father parents sisters? brothers? siblings? family
    grand(?:ma|pa|mother|father|parents|sons?|daughters?|kids|children) aunt uncle cousin niece
    nephew best_friend roommate flatmate boss manager team company dogs? cats? puppy kitten pets?
    horse rabbit parrot hamster eldest youngest oldest"""
)
HEALTH = any_of(
    r"""allerg\w+ anaphyla\w+ epi-?pen intoleran\w+ c(?:o)?eliac diabet\w+ asthma\w* epilep\w+ seizures?
    pregnant breastfeeding wheelchair (?:color-?_?)?blind deaf hard_of_hearing low_vision
    screen_reader pacemaker medications? insulin warfarin blood_(?:thinners?|pressure) hypertension
    (?:heart|kidney|liver|lung|medical|chronic)_(?:condition|disease|failure|illness|pain|problems?)
    cancer chemo\w* dialysis arthritis migraines? adhd autis\w+ dyslexi\w+ ptsd ocd bipolar
    depression anxiety ibs crohn'?s sober alcoholic in_recovery eating_disorder disabled disability
    immunocompromised antibiotics antidepressants lithium metformin \w+(?:statin|pril|xetine|traline)
    \d+_?mg diagnosed gluten lactose vertigo injur(?:y|ed)"""
)
DIET = any_of("vegan vegetarian pesc[ae]tarian")
TRAIT = any_of(
    rf"""{DIET} kosher halal keto teetotal (?:left|right)-?_?handed married single divorced widowed
    engaged retired unemployed self-employed non-?binary trans(?:gender)? gay lesbian bisexual muslim
    jewish christian catholic hindu buddhist sikh atheist (?:dairy|gluten|nut)-?_?free introvert(?:ed)?
    extrovert(?:ed)? american british english irish scottish welsh canadian australian german french
    dutch italian spanish portuguese brazilian mexican indian chinese japanese korean polish swedish
    nigerian turkish greek ukrainian russian bilingual claustrophobic"""
)
ROLE = any_of(
    r"""\w{2,20}(?:ist|ician|ologist) engineer developer dev programmer nurse doctor teacher student
    designer lawyer manager writer chef mom mum dad parent beginner newbie researcher analyst
    accountant professor freelancer founder architect pilot farmer consultant veteran"""
)
LIKES = any_of("like love enjoy adore")
DISLIKES = any_of("dislike hate detest despise loathe can_not_(?:stand|bear|abide)")
FEELING = any_of(
    """into fond_of keen_on interested_in passionate_about obsessed_with afraid_of scared_of
    terrified_of (?:un)?comfortable (?:opposed|averse|sensitive|partial|drawn|committed|prone)_to
    against big_on crazy_about picky (?:un)?willing_to (?:an?_)?(?:\\w+_)?fan (?:good|bad|terrible)_at
    addicted_to put_off bothered"""
)
# Verbs that steer the conversation, and say nothing lasting about the speaker.
TALK = any_of(
    """think thought guess wonder mean meant see hope wish suppose assume understand know agree
    disagree ask say tell told apologi[sz]e appreciate thank bet doubt remember recall forget forgot
    get got want need try keep notice suspect expect imagine reckon feel hear promise swear mind
    click type enter paste call(?!_my_m) press open receive give provide add create seem look put set
    request suggest recommend propose admit insist_that realize realise figure repeat send select
    change start begin check pass define mention believe(?!_in) find care(?!_(?:about|for)) hereby
    beg challenge command order output print return"""
)
PAST = any_of(
    r"""\w+[^e\W]ed was were had did went saw made took came gave found ran wrote said sent felt met
    left ate bought built began broke brought caught chose drove fell flew heard kept knew lost paid
    sat slept sold spent spoke stood threw understood woke won wore taught drew been done seen gone"""
)
LIFE_EVENT = any_of(
    r"""moved relocated graduated retired adopted married divorced grew_up was_(?:born|raised|diagnosed)
    (?:got|was|been)_(?:married|engaged|divorced|promoted|laid_off|fired|hired|accepted|diagnosed)
    joined quit stopped gave_up given_up switched became studied majored founded emigrated resigned
    started(?!_(?:the|it|this|to_get|getting|seeing)) took_up turned_\d+ changed_my_(?:name|job)
    (?:bought|sold|got)_(?:an?|my|our)_(?:\w+_)?(?:house|flat|apartment|car|home|dog|cat|puppy|kitten|job)
    had_a_baby broke_(?:up|my) lost_my_job left_(?:my_job|\w+$) used_to lived worked_(?:at|for|as)"""
)
PROJECT = any_of(
    r"""working building developing learning studying training planning preparing moving relocating
    writing_(?:an?|my)_(?:\w+_)?(?:book|novel|thesis|dissertation|paper|memoir|blog) renovating saving
    applying interviewing travell?ing visiting staying expecting recovering taking launching starting
    organi[sz]ing migrating raising reading teaching job_hunting getting_married flying living
    going_(?:through|on|back) doing_(?:an?|my) running_an? cutting avoiding dating researching pursuing
    trying_to_(?:lose|gain|quit|cut|eat|save|learn|sleep|get_(?:fit|pregnant|better)|reduce|avoid)
    looking_for_(?:an?_)?(?:new_)?(?:job|house|flat|apartment|work)"""
)
# What people "have" only for the length of one request.
PASSING_THING = any_of(
    r"""questions? problems?(?!_with_(?:my|heights)) issues? errors? bug ideas? doubt request task clue
    list array string table dataframe dataset data files? function class script code column variable
    following text query json csv folder object dictionary loop model form button feeling point
    choice sentence document spreadsheet program method component number"""
)
POINTER = any_of(
    "it this that these those them you your him her here there what how the_(?:\\w+_)?"
    "(?:idea|answer|one|first|second|third|last|way_you|sound|suggestions?|option|version|following)"
)
LANGUAGE = any_of(
    """english french spanish german italian portuguese dutch chinese mandarin japanese korean
    russian arabic hindi polish swedish turkish greek ukrainian danish norwegian finnish czech"""
)
REGION = any_of(
    """usa? uk united_states united_kingdom america england scotland wales ireland canada mexico brazil
    argentina chile colombia peru france germany spain portugal italy belgium netherlands holland
    switzerland austria poland czechia hungary romania greece turkey ukraine russia sweden norway
    denmark finland iceland india pakistan bangladesh china japan (?:south_)?korea taiwan vietnam
    thailand indonesia malaysia philippines australia new_zealand egypt morocco nigeria ghana kenya
    south_africa israel iran europe asia africa california texas florida ohio oregon colorado
    illinois michigan massachusetts arizona virginia pennsylvania ontario quebec bavaria"""
)
