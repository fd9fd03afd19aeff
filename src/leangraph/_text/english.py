"""What a query needs to know about English."""

from functools import cache, lru_cache

from leangraph._text.snowball import snowball_stem

_STOP_WORDS = """
a about after again all also am an and any are aren as at be because been before being between
both but by can could d did didn do does doesn doing don during each for from had has have having
he her here hers herself him himself his how i if in into is isn it its itself just ll m many may
me might more most much must my myself no nor not of on or other our ours please re s shall she
should so some such t than that the their theirs them then there these they this those to too us ve
very was wasn we were what when where whether which while who whom whose why will with would you
your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

_PARTICLES = "的了是在吗嗎呢吧什么麼怎哪谁誰我你他她们們这這那何"
_GRAMMAR_CHARACTERS = frozenset((*_PARTICLES, *map(chr, range(ord("ぁ"), ord("ゟ") + 1))))

# Common in questions, and rare enough in notes that their frequency would overrate them.
_VAGUE = """
already always anything come currently day ever every find get give go happen help kind know let
like likely look make mention need often once one really remember remind say see something sort
still take tell thanks thing think try use usually want way yet
"""

# A question asks with the base form ("did she buy") and the fact answers with another ("bought").
_IRREGULAR = """
become,became begin,began,begun break,broke,broken bring,brought build,built buy,bought
catch,caught child,children choose,chose,chosen come,came draw,drew,drawn drive,drove,driven
eat,ate,eaten fall,fell,fallen feel,felt find,found fly,flew,flown forget,forgot,forgotten
freeze,froze,frozen get,got,gotten give,gave,given go,went,gone grow,grew,grown hear,heard
hide,hid,hidden hold,held index,indices keep,kept know,knew,known lead,led lose,lost make,made
mean,meant meet,met pay,paid person,people ride,rode,ridden run,ran say,said see,saw,seen
sell,sold send,sent sing,sang,sung sleep,slept speak,spoke,spoken spend,spent take,took,taken
teach,taught tell,told think,thought throw,threw,thrown understand,understood wear,wore,worn
win,won write,wrote,written
"""
_FAMILIES = {form: tuple(row.split(",")) for row in _IRREGULAR.split() for form in row.split(",")}


@lru_cache(maxsize=32_768)
def stem(word: str) -> str:
    return snowball_stem(_FAMILIES.get(word, (word,))[0], "english")


def is_grammar(word: str) -> bool:
    """Whether a word only holds a sentence together. Hiragana and Chinese particles do too."""
    return word in STOP_WORDS or _GRAMMAR_CHARACTERS.issuperset(word)


def is_vague(word: str) -> bool:
    return stem(word) in _vague_stems()


@cache
def _vague_stems() -> frozenset[str]:
    return frozenset(map(stem, _VAGUE.split()))


def stem_start(word: str) -> str:
    """The letters with which the regular forms of a word begin."""
    root = stem(word)
    # The stemmer rewrites some last letters: "policy" gives "polici", "hoping" gives "hope".
    return root[:-1] if len(root) > 2 and root[-1] in "ie" else root


def irregular_forms(word: str) -> tuple[str, ...]:
    return _FAMILIES.get(word) or _FAMILIES.get(stem(word), ())
