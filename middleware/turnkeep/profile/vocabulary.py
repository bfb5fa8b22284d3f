"""The word lists behind the rules, as patterns over plain clauses."""

from turnkeep.profile.wording import any_of

RELATION = any_of(
    r"""wife husband partner spouse (?:girl|boy)friend fianc[eé]e? sons? daughters? kids? twins
    child(?:ren)? baby toddler m[ou]m mother dad father parents sisters? brothers? siblings? family
    grand(?:ma|pa|mother|father|parents|sons?|daughters?|kids|children) aunt uncle cousin niece
    nephew best_friend roommate flatmate boss manager team company dogs? cats? puppy kitten pets?
    horse rabbit parrot hamster eldest youngest oldest"""
)
HEALTH = any_of(
    r"""allerg\w+ anaphyla\w+ epi-?pen intoleran\w+ c(?:o)?eliac (?:pre-?)?diabet\w+ asthma\w*
    epilep\w+ seizures? pregnant breastfeeding wheelchair (?:color-?_?)?blind(?!_(?:date|spot)) deaf
    hard_of_hearing low_vision screen_reader pacemaker medications? meds insulin warfarin inhaler
    blood_(?:thinners?|pressure|sugar) hypertension cholesterol transplant (?:a|two|three)_strokes?
    surgery (?<=have_)(?:ms|pots|eds) heart_murmur
    (?:heart|kidney|liver|lung|medical|chronic|back)_(?:condition|failure|pain|problems?|attack)
    disease syndrome disorder illness cancer chemo\w* dialysis arthritis migraines? adhd autis\w+
    dyslexi\w+ ptsd ocd bipolar depression anxiety ibs crohn'?s sober an_alcoholic in_recovery
    disabled disability immunocompromised antibiotics antidepressants lithium metformin hives
    \w{2,20}(?:statin|[aio]pril|xetine|traline|olol|sartan|azepam|cillin|thyroxine|emia|osis|itis)
    \d+_?mg diagnosed gluten lactose vertigo injur(?:y|ed) prescribed crohns copd pcos hiv
    lupus gout gerd reflux ulcers? glaucoma dementia parkinson'?s alzheimer'?s schizo\w+
    anorexi\w+ bulimi\w+
    apn(?:o)?ea arrhythmia a-?fib stents? hernia concussion \w{0,5}thyroid\w* ha?emophili\w+
    g6pd sickle_cell an(?:a)?emic suicidal self-?_?harm\w* panic_attacks? hearing_aids? trimester
    (?:one|a_bad|bad|weak)_(?:kidney|lung|heart|knees?|back|hip) steroids beta_blockers the_pill
    \w{2,20}(?:azole|formin|dipine|mycin|cycline|xaban|glutide|pentin|triptan|[io]sone|opram|ectomy)
    """
)
# What a food or a drug does to someone who must avoid it.
REACTION = any_of(
    r"""hives a_rash swells?(?:_up)? swollen throat_(?:clos|tight|itch)\w+ wheez\w+ vomit\w*
    throw_up (?:can_not|struggle_to)_breathe (?:violently_|get_|me_)(?:ill|sick)(?!_of) itch
    (?:bad_|a_)reaction react_(?:badly_)?to pass_out faint
    in_(?:the_)?(?:hospital|er|a&e)"""
)
ALLERGEN = any_of(
    "(?:pea|tree_)?nuts? (?:shell)?fish eggs? dairy milk soy sesame wheat gluten \\w+_stings?"
)
CLINICIAN = any_of(r"doctor doc gp midwife physio dietitian surgeon psychiatrist \w+ologist")
DIET = any_of("vegan vegetarian pesc[ae]tarian")
TRAIT = any_of(
    rf"""{DIET} kosher halal keto teetotal (?:left|right)-?_?handed married single divorced widowed
    engaged retired unemployed self-employed non-?binary trans(?:gender)? gay lesbian bisexual
    muslim jewish christian catholic hindu buddhist sikh atheist (?:dairy|gluten|nut)-?_?free
    (?:in|ex)trovert(?:ed)? american british english irish scottish welsh canadian australian german
    french dutch italian spanish portuguese brazilian mexican indian chinese japanese korean polish
    swedish nigerian turkish greek ukrainian russian bilingual \w+phobic"""
)
ROLE = any_of(
    r"""\w{2,20}(?:ist|ician) engineer developer dev programmer nurse doctor teacher student
    designer lawyer manager writer chef mom mum dad parent beginner newbie researcher analyst
    accountant professor freelancer founder architect pilot farmer consultant veteran owner
    plumber carpenter mechanic paramedic midwife barista cashier tester recruiter"""
)
LIKES = any_of("like love enjoy adore")
DISLIKES = any_of("dislike hate detest despise loathe abhor can_not_(?:stand|bear|abide)")
VERDICT = any_of(
    """awful terrible horrible boring overrated underrated gross disgusting unethical cruel wrong
    pointless useless a_waste a_scam the_best the_worst essential important ugly tacky annoying"""
)
# Verbs that steer the conversation, and say nothing lasting unless they are said to be a habit.
TALK = any_of(
    """think guess wonder mean see hope wish suppose assume understand know agree disagree ask say
    tell apologi[sz]e appreciate thank bet doubt remember recall forget get want need try notice
    keep(?=_\\w+ing) suspect expect imagine reckon feel hear promise swear mind click type enter
    paste call(?!_my_m) press open receive give provide add create seem look put set request suggest
    recommend propose admit insist_that realize realise figure repeat send select change start begin
    check pass define mention believe find care hereby beg challenge command order output print
    return wait decide reproduce access connect log install import upload attach accept
    confirm follow(?=$) stand(?=_corrected) (?:pick|choose)(?=_(?:option|number|[a-d1-9]\\b))
    fold win lose(?=$) give_up"""
)
PAST = any_of(
    r"""\w+[^e\W]ed was were had did went saw made took came gave found ran wrote said sent felt met
    left ate bought built began broke brought caught chose drove fell flew heard kept knew lost paid
    sat slept sold spent spoke stood threw understood woke won wore taught drew been done seen gone
    got thought meant told forgot agreed"""
)
LIFE_EVENT = any_of(
    rf"""moved relocated graduated retired adopted married divorced grew_up was_(?:born|raised)
    (?:got|was|been)_(?:married|engaged|divorced|promoted|laid_off|fired|hired|accepted|diagnosed)
    joined quit stopped gave_up given_up switched became become studied majored founded emigrated
    resigned served_(?:in|as) did_my_\w+_(?:in|at) made_the_move
    started(?!_(?:the|it|this|to_get|getting|seeing)) took_up turned_\d+
    sold_(?:my|our|the(?=_\w+$))
    changed_(?:my_(?:name|job)|jobs) got_rid_of had_(?:a|the|my|our)_baby broke_(?:up|my) used_to
    lost_my_job lived settled_in(?:to)?(?!_for) split_up gave_birth
    (?:gone|went|came|come)_off(?!_(?:my|the|to|on)\b)
    (?:bought|got)_(?:an?|my|our)_(?:\w+_){{0,2}}(?:house|flat|apartment|car|home)
    (?:bought|got)_(?:an?|my|our)_(?:\w+_){{0,2}}(?:dog|cat|puppy|kitten)
    (?:got|took|accepted|landed)_(?:an?|my)_(?:\w+_){{0,2}}(?:job|role|position|degree)
    (?:bought|got)_an?_(?:\w+_){{0,2}}(?:bike|named|called)
    left_(?:my_job|\w+(?=$|_(?:last|in|for|to)\b)) worked_(?:at|for|as)
    (?:went|gone)_{DIET}"""
)
PROJECT = any_of(
    r"""working building developing learning studying training planning preparing moving relocating
    writing_(?:an?|my)_(?:\w+_)?(?:book|novel|thesis|dissertation|paper|memoir|blog) renovating
    saving applying interviewing travell?ing visiting staying expecting recovering taking launching
    starting organi[sz]ing migrating raising reading teaching job_hunting getting_married flying
    living going_(?:through|on|back) doing_(?:an?|my) running_an? cutting avoiding dating caring
    re(?:doing|decorating|modell?ing) renting researching pursuing
    buying selling hosting following_an? dealing_with struggling_with
    trying_to_(?:lose|gain|quit|cut|eat|save|learn|sleep|get_(?:fit|pregnant|better)|reduce|avoid)
    looking_for_(?:an?_)?(?:new_)?(?:job|house|flat|apartment|work)"""
)
# What people are only for the length of one chat.
PASSING_STATE = any_of(
    """sorry sure unsure certain fine good ok okay alright well great back here there done finished
    ready confused lost stuck curious glad happy sad tired exhausted bored hungry thirsty sleepy
    afraid(?!_of) excited thrilled grateful thankful aware unable able serious right wrong late busy
    impressed surprised disappointed frustrated annoyed angry upset worried concerned nervous proud
    stressed amazed stoked pleased satisfied convinced clear unclear puzzled stumped torn game down
    all_(?:set|ears|good) about_to supposed asked told given required in(?=$) out(?=$) home
    at_a_loss on_(?:it|step|page|line|my_way) with_you off(?=$) after sick(?=$) cold hot
    free(?=$) lucky
    a_(?:bit|little|lot|tad|mess) an_idiot kind_of sort_of going hopeful positive mistaken alone"""
)
# What people have only for the length of one request.
PASSING_THING = any_of(
    r"""questions? problems?(?!_with_(?:my|heights)) issues? errors? bugs? ideas? doubts? request
    task clue lists? arrays? strings? tables? dataframes? datasets? data files? functions? scripts?
    code columns? rows? variables? following text query json csv folder object dictionary loop model
    form button feeling point choice sentences? documents? spreadsheet program method component
    guess answer bad mistake fault apologies pleasure thoughts? understanding message prompt input
    output results? tests? build app solution attempt approach response reply turn bet essay draft
    logs? page screen regex formula command example concern confusion god goodness suggestions?
    terminal console compiler more_things? character protagonist patients?"""
)
AILMENT = any_of("cold flu fever headache hangover cough sore_throat covid")
OCCASION = any_of(
    """exams? test interview meeting appointment flight presentation deadline date party wedding
    trip surgery operation scan screening session check-?up race match concert gig recital viva
    audition dentist conference"""
)
# Words whose meaning lies in the conversation, so that a clause about them cannot stand alone.
POINTER = any_of(
    """it this that these those them you your him her here there what how both either
    (?:option|number|version)_\\w\\b the_(?:\\w+_)?(?:(?:idea|sound|look)(?!_of_(?!th|it\\b))|answer
    |one|first|second|third|last|latter|former|way_you|suggestions?|option|version|following|above)
    """.replace("\n    |", "|")
)
LANGUAGE = any_of(
    """english french spanish german italian portuguese dutch chinese mandarin japanese korean
    russian arabic hindi polish swedish turkish greek ukrainian danish norwegian finnish czech"""
)
# Things that people move to without moving house.
PLATFORM = any_of(
    r"""linux ubuntu debian fedora arch windows mac(?:os|book)? ios iphone android aws azure gcp
    postgres\w* mysql mongo\w* sqlite python rust go(?:lang)? java\w* typescript kotlin swift react
    vue svelte kubernetes docker git(?:hub|lab)? (?:neo)?vim emacs vs_?code notion obsidian slack
    teams jira firefox chrome gmail outlook spotify figma cloud\w* microservices decaf nights
    \w+_(?:team|department|plan|shifts?|role|room|desk) management marketing sales
    (?:\w+_)?\S*\d\S* excel"""
)
