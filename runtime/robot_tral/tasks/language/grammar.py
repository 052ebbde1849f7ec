"""The small words of English, by the job that they do in a request."""

from robot_tral.tasks.scope import COLOUR_WORDS, SIZE_WORDS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


OWNERS = _words("my our your his her their its")
DETERMINERS = OWNERS | _words(
    "the a an some any this that these those all both each every another either whichever"
)
QUANTITIES = _words(
    "one two three four five six seven eight nine ten eleven twelve twenty dozen half couple few "
    "several more enough many much"
)
UNITS = _words(
    "mm cm m inch in ft foot ml l litre liter oz ounce g gram kg lb pound volt v watt w amp ohm gb"
)
SUBJECTS = _words("i you we he she they there")
PEOPLE = _words("me us him you myself ourselves yourself everyone everybody")
PRONOUNS = _words("it them")
AUXILIARIES = _words(
    "am is are was were be been has have had do does did will would could should shall must may "
    "might"
)
QUESTION_WORDS = _words("what where which who whose when why how whether whereabouts")
RELATIVES = _words("that which who where")
PREPOSITIONS = _words(
    "about above across after against along alongside among around as at atop before behind below "
    "beneath beside between beyond by down during for from in inside into like near nearest next "
    "off on onto opposite out outside over past through till to toward towards under underneath "
    "until up upon using via with within"
)
PARTICLES = _words("up down out off away back over on in together")
JOINERS = _words("and or , plus")
"""They may join two things, as well as two clauses."""
CLAUSE_BREAKS = _words(". but so then because since while if unless although though once whenever")
NEGATIONS = _words("not no never without neither nor except than")
ADVERBS = _words(
    "please thanks now here there again too also just only even still already ever right soon "
    "today tonight tomorrow yesterday later first last asap pronto quick fast anywhere somewhere "
    "everywhere nearby upstairs downstairs away back together instead anymore else maybe perhaps "
    "though yet handy ready left ok okay anyway afterwards"
)
"""They end the name of a thing."""
PAST_VERBS = _words(
    "seen see saw took taken went gone got put kept lost found hid hidden ate broke fell gave "
    "bought brought made said told know knew think thought look looks seems seem go goes stays "
    "keep leave need needs want wants"
)
"""Irregular forms and common verbs of statements. After a noun, they too end its name."""

MEASURES = _words(
    "pair piece slice bit lot lots load loads couple bunch handful set stack pile roll sheet pack "
    "packet box bag can tin jar bottle carton tube tub bar loaf stick clove head spoonful pinch "
    "dash drop rest one kind sort type plenty reel spool ream case pint litre liter gram g kg ml "
    "pound pad ball length dozen punnet sachet block"
)
"""In "a box of matches", the matches are what is wanted."""
VESSELS = _words("cup mug glass bowl plate jug pot bucket")
"""In "a glass of water", both are."""
UNSEEN_QUALITIES = _words(
    "other nice lovely good decent proper damn bloody stupid fresh clean cold hot warm cool extra "
    "usual same whole very really fucking freaking nearest closest"
)
"""A camera cannot tell them, so they are left out of a name."""
LOOKS = frozenset((*COLOUR_WORDS, *SIZE_WORDS)) | _words(
    "gold golden beige navy dark light long round square striped spotted spotty checked empty full "
    "dirty dry wet old new spare broken wooden metal steel plastic leather ceramic bigger smaller"
)
OPEN_NOUNS = _words(
    "something anything everything things stuff supplies gear equipment ingredients essentials "
    "items materials"
)
"""They mean nothing without a purpose, as in "something to write with"."""
VAGUE_NOUNS = OPEN_NOUNS | _words(
    "utensils tools food drink drinks snack snacks meal breakfast lunch dinner supper brunch "
    "dessert groceries shopping trash rubbish garbage recycling toiletries dishes leftovers "
    "refreshments decorations washing bedding stationery"
)
"""They leave it to the library to say which objects are meant."""

SMALL_WORDS = (
    DETERMINERS
    | SUBJECTS
    | PEOPLE
    | PRONOUNS
    | AUXILIARIES
    | QUESTION_WORDS
    | PREPOSITIONS
    | JOINERS
    | CLAUSE_BREAKS
    | NEGATIONS
    | {"of", "please"}
)
"""The words that are never a noun or an adjective."""
