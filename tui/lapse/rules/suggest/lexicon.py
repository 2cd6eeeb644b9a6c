"""The classes of words that the grammar is built from, each as a regular expression."""


def any_of(words: str) -> str:
    """One of these words, whole. An underscore stands for a space."""
    return rf"(?:{'|'.join(words.split()).replace('_', ' ')})(?![\w'-])"


MANNER_VERB = any_of("""
    address answer assume be call cite comment document end escape explain express favou?r follow format give
    indent include keep label limit log mark match name prefer prefix preserve put quote refer reply respect
    respond return round route run save send sign speak spell start stay stick store talk treat use validate
    work wrap write
""")
"""Verbs that tell how to do things at least as often as what to do."""

TASK_VERB = any_of("""
    add append apply ask attach back book branch build bump cc change check clean commit confirm convert copy
    create default delete deploy do double-check draft edit ensure fix flag generate get go handle have
    implement import install leave let lint list look make mention merge mock move note notify open pass pause
    pick pin ping place print push raise read rebase record redact refactor remove rename replace report rerun
    regenerate restart review say search set show skip sort squash stop strip summari[sz]e switch tag take
    tell test throw touch translate try update verify wait warn
    alphabeti[sz]e annotate anonymi[sz]e batch cache capitali[sz]e catch close credit encrypt hash link mask
    normali[sz]e omit paginate paste retry reuse saniti[sz]e scrub split state trim upload
""")
VERB = f"(?:{MANNER_VERB}|{TASK_VERB})"
ONCE_VERB = any_of("""
    add build check clean convert create delete find fix generate get implement install list look move open
    read refactor remove rename replace review search show undo update
""")
"""Done to all of something, these are still done once."""

STATE_VERB = any_of("""
    mind worry know think understand see remember recall care bother get_(?:it|why|me|how|what)
    have_(?:a|an|any|time|access|to) like feel believe need want sweat panic apologi[sz]e hesitate
    ask_me_(?:why|how) really even quite seem recogni[sz]e
""")
"""After "don't", these tell of the speaker or give comfort."""

PAST_VERB = any_of(r"""
    \w{2,}[^e\W]ed used been seen got gotten had heard saw thought knew said did done was were went came ran
    made took found broke gave told meant
""")
FINITE_VERB = any_of("""
    is are was were has had does did isn't aren't wasn't doesn't didn't won't seems? looks? works fails
    happens shows? appears? gets
""")
SUBJECT = any_of("""
    i i'm im i'll i've i'd we we're we'll we've you it it's its that's thats they they're he she there there's
    this that these those the my our your
""")
QUESTION_WORD = any_of("""
    what what's whats why how where which who is are does did should can could would any_idea do_(?:you|we|i)
""")

EVERY = any_of("every each any anything everything anywhere everywhere whatever")
STANDING = any_of("""
    always from_now_on from_here_on (?:going|moving)_forward in_(?:the_)?future whenever by_default
    (?:every|any)_?time at_all_times throughout no_matter no_exceptions? until_i until_further for_the_rest_of
    (?:in|for|on)_this_(?:whole_)?(?:repo|project|codebase|session|conversation|chat)
""")
ONE_OFF = any_of("this_time this_once for_this_one right_now real_quick just_now for_a_(?:sec|second|moment)")
PLURAL = r"(?!(?:this|its|his|was|has|is|as|us|does|yes|plus)\b)[a-z]+[^s\W]s(?![\w'./])"

TROUBLE = any_of(r"""
    fails? failing failed crash\w* broken? bugs? wrong missing slow(?:ly)? blank stuck(?!_(?:on|with)) again
    weird null spam ages yesterday today since still_not anymore why
""")
"""These make a statement the report of a problem."""
MANNER = any_of("""
    british american uk us metric imperial si iso utc plain simple formal informal neutral friendly polite
    short shorter small smaller brief concise terse minimal atomic descriptive conventional semantic strict
    lowercase uppercase camelcase snake.case kebab.case sentence_case title_case oxford
    (?:present|past|active|passive|imperative)(?=_(?:tense|voice|mood)) (?:first|second|third)(?=_person)
    (?:single|double)(?=_quotes) (?:two|four|2|4).spaces? trailing absolute relative named explicit
""")
"""With a noun and no verb, these ask for a style."""

NORM_WORD = any_of(r"""
    always never(?!_mind) only every each any_new everywhere must (?:has|have)_to
    required mandatory allowed forbidden style conventions? policy standard defaults?_to by_default in_general
    (?:upper|lower|camel|snake|kebab|pascal).?case at_most at_least max maximum without unless
    rather_than instead_of
""")

PREPOSITION = any_of("in into on with to as by via through under from at using without inside next_to per")
FUNCTION_WORD = any_of("""
    a an and or but if when then than not no yes all some any each every both for of in on at to with from by
    about after before like almost nearly since maybe probably basically now thanks got
""")
BREADTH = any_of("""
    every each any anything everything anywhere everywhere whatever nothing nobody throughout except only
    outside always never ever unless
""")
OBLIGATION = any_of(r"""
    should must (?:has|have|needs?|ought|got|supposed|meant|free|allowed)_to needs? requires? insists?
    expects? may go(?:es)?_(?:past|through|via|to|in|into|by) comes?_(?:from|with|first) gets?_an?
    stays?
""")
LIMIT = any_of("""
    max maximum minimum at_most at_least no_(?:more|longer|less|later|bigger)_than under below within
""")
BARRED = any_of(r"""
    off.limits not_optional required$ a_must a_hard_no compulsory a_no.no discouraged append.only immutable
    not_for_\w+ing my_(?:job|call|decision) mine forbidden banned prohibited
    not_(?:allowed|permitted|acceptable|ok|okay|an_option) frozen out_of_(?:bounds|scope) a_no.go mandatory
    non.negotiable sacred untouchable not_to_be not_yours hands.off off_the_table
""")
NOT_A_BAN = any_of("""
    idea clue luck problems? prob worries rush hurry pressure thanks thank dice way wonder need joy good sorry
    difference errors? output response results? effect change longer one matter biggie big_deal such sign
    issues? word news reply answer not no nope wait actually sure preference
""")
"""After "no", these make a report or a courtesy."""

# Other languages get no grammar: only a word of prohibition or permanence where a command would have it.
FOREIGN_RULE = (
    r"^(?!(?:ich|ist|es|det|das|der|die|er|sie|wir|ik|het|je|il|ça|el|la|yo|no s[eé]|eu|o|a)\b)(?:\w+ ){0,3}"
    r"(?:nie(?:mals)?|ab (?:jetzt|sofort)|immer(?! noch| wieder)|keinesfalls|nooit|altijd|nunca|jamás"
    r"|siempre|sempre|jamais|aldrig|aldri|alltid|nigdy|zawsze|nikdy|vždy|asla|никогда|всегда)\b"
    r"|^(?:bitte (?:keine?|nicht)|keine (?!ahnung|sorge)\w+|(?:verwende|benutze) (?:keine?|nur)"
    r"|(?:n'|ne )\w+e[sz]? (?:pas|que|plus)"
    r"|(?:usa|utiliza|use|utilise[sz]?) (?:s[oó]lo|apenas|uniquement|toujours)"
    r"|no (?:uses|toques|cambies|hagas|modifiques|borres)|não (?:use|altere|mexa|faça)|non \w+[aei]re"
    r"|не \w+й(?:те)?|\w+й(?:те)? только|auf keinen fall|a partir de (?:ahora|agora)|de ahora en adelante"
    r"|désormais|à partir de maintenant|d'ora in poi)\b"
)
UNSPACED_RULE = (
    "不要|都要|只能|只用|始终|禁止|不得|不准|必须|务必|以后|一律"
    "|ないでください|ないで$|ないこと|必ず|今後|常に|하지 ?마|항상|절대"
)
