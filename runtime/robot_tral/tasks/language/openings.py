"""The set phrases with which a clause opens. Each line is a pattern for its tokens' keys."""

import re
from collections.abc import Sequence

from robot_tral.tasks.language.tokens import Token, keys_of

_I = r"(?:(?:i|we) (?:(?:will|would|also|really|just|still|only|do|might|now) )*)"


class Opening:
    def __init__(self, lines: str) -> None:
        """The first line that matches is taken. "{I}" stands for "I", "we really" and the like."""
        patterns = (line.strip().replace("{I}", _I) for line in lines.strip().splitlines())
        self._pattern = re.compile(rf"(?<!\S)(?:{'|'.join(patterns)}) ")

    def rest(self, tokens: Sequence[Token]) -> Sequence[Token] | None:
        """Return the tokens after this opening, or None if they do not start with it."""
        match = self._pattern.match(keys_of(tokens))
        return tokens[match[0].count(" ") :] if match else None

    def before(self, tokens: Sequence[Token]) -> Sequence[Token] | None:
        """Return the tokens before its first occurrence, or None if there is none."""
        match = self._pattern.search(keys := keys_of(tokens))
        return tokens[: keys[: match.start()].count(" ")] if match else None

    def stripped(self, tokens: Sequence[Token]) -> Sequence[Token]:
        """Return `tokens` without this opening, however often it is repeated."""
        while (rest := self.rest(tokens)) is not None:
            tokens = rest
        return tokens


COURTESY = Opening(r"""
    please|thanks(?: so much| a lot)?|sorry|excuse me|good (?:morning|afternoon|evening)
    hey|hi|hello|ok|okay|oh|well|yes|robot|like(?= get| bring| grab)
    just|only|also|now|first|next(?! to)|finally|lastly|afterwards|later|otherwise
    actually|anyway|maybe|quickly|carefully|gently|simply
    you are at it|you (?:get|have) an? (?:sec|second|minute|moment|chance)
    (?:could|would|will) (?:you|someone)(?: mind| be able to| be so kind as to| possibly)?
    do you (?:mind|think)|why do not you|you (?:could|should|must|need to|have to|will need to)
    {I}(?:need|want|like) you to|i (?:wonder|was wondering)|any chance(?: of)?|(?:how|what) about
    (?:do not forget|remember|make sure|be sure|try|time|it is time)(?: to| you)
    (?:go|come|run)(?= (?:get|fetch|find|grab|bring|look|pick|buy) )|let us|time for(?= \S+ing)
    (?:help|give (?:me|us) a hand)(?: me| us)?(?: to| with)?(?= \S)
    what (?:do|would|will|should|could) (?:i|we|you) (?:need|use) (?:to|for)
    what (?:do|could|should) (?:i|we)(?= \S+ .*with $)|what is needed (?:to|for)
    how (?:(?:do|could|should) (?:i|we|you)|to)
    (?:get|bring|fetch|find|grab|gather) (?:me |us )?(?:what|\S+) (?:i|we|you) need (?:to|for)
""")
"""It adds nothing to the order that follows: "could you please", "what do I need to"."""

WISH = Opening(r"""
    {I}?(?:need|want|like|have|have got|plan|(?:am|are) (?:going|about|trying|planning)) to
    (?:i am|we are)(?= (?!craving)\w+ing (?!for ))
    (?:i|we) (?:should|must|will)(?! (?:also )?(?:need|have))
    (?:could|shall|should) (?:i|we)(?! (?:please )?(?:have|get|borrow|use|trouble))
""")
"""What the person means to do follows: "I want to"."""

RETRACTION = Opening(r"""
    no wait|wait no|i meant?|make that|on second thoughts?|i changed my mind|correction|rather
    (?:no|nope|never mind|nevermind)(?= $)
    (?:scratch|cancel|forget|skip|ignore|never mind) (?:that|it)(?: one)?(?= $)
""")
"""It takes back what was just asked for."""

REFUSAL = Opening(r"""
    (?:there is )?no need (?:for|to)|never mind|nevermind|(?:do )?not (?:bother with|worry about)
    (?:do )?not|no|never|without|neither|nor|except|than|none of|nothing with|anything but
    leave(?! (?:the house|home|for))(?: out| behind)?|forget(?: about)?|let(?= (?:\S+ ){1,4}be )
    skip|avoid|omit|scratch|cancel|exclude|ignore|ditch|go easy on
    (?:stay|keep) (?:away from|off|clear of)|steer clear of|(?:keep your )?hands off
    hold(?= the (?:mayo|onions?|pickles?|sugar|milk|cheese|ice|salt|mustard|ketchup|tomato))
    {I}(?:not|no longer) (?:need|want)|you (?:do|must|should|need|will) not(?: need| have to)?
""")
"""What is not wanted follows."""

REMINDER = Opening(r"(?:do not|never) forget|not forgetting|remember|time for")
"""What is wanted follows, though it may look like a refusal."""

NEED = Opening(r"""
    (?:could|may) (?:i|we) (?:please )?(?:have|get|borrow|use)|(?:i|we) will have|got(?= an?y? )
    (?:\S+ ){0,5}?(?<!not )(?:needs?|wants?|requires?|fancy|prefer)
    (?:\S+ ){0,5}?would (?:like|love|rather have|not mind)
    (?:\S+ ){0,3}?(?:could (?:really )?(?:use|do with)|(?:looking|searching|asking|asked) for)
    (?:\S+ ){0,3}?(?:could not (?:seem to )?(?:find|locate|reach)|misplaced|mislaid)
    (?:(?:i|we) (?:\S+ ){0,2}?)?(?:lost|forgot|dropped|am after|am missing|are missing)
    (?:i|we) (?:(?:am|are) (?:(?:thirsty|hungry|dying|in the mood) for|craving)|feel like)
    (?:i|we) (?:have )?left|i said|you will find|there (?:should|might|must) be|any sign of
""")
"""A statement of what is wanted: "Grandma needs", "I cannot find"."""

QUESTION = Opening(r"""
    (?:tell|show|find|know|remember|do|does|any|no|i|guess) (?:\S+ )*?where
    where(?! it is| they are| you)|whereabouts
    (?:in )?(?:which|what) (?:room|drawer|shelf)|who|how many|why (?:is|are) not
    what (?:is |has )?happened to|what (?:did|have) \S+ (?:do|done) with
    (?:is|are|was|were|has|have|had|do|does|did) (?:there|you|we|i|anyone|anybody|someone)
    (?:is|are|has|did)(?= (?:the|my|our|your|that|this|those|these|\S+'s) )
    seen|see|(?:anyone|anybody|you|you have(?: not)?) seen?
""")
"""A question about where a thing is, or whether there is one."""

SEARCH = Opening(
    r"(?:look|have a look|check|search|hunt|rummage|could i trouble) (?:\S+ ){0,6}?for"
)
"""The thing that is wanted comes after the place: "look under the bed for"."""

ASIDE = Opening(r"""
    be|hurry|wait|come|stop|listen|tell me|let me know|watch out|mind|look(?! for| after| out)
    (?:check|search|try)(?= in | under | behind | on )
""")
"""An order that needs no object: "be quick"."""

GOING = Opening(r"(?:go|walk|run|head|drive|pop|nip)(?= $| (?:to|into|in|over|up\w*|down\w*) )")
"""It is an outing in "go to the beach", but only the way to an errand in "go to the shed and"."""

MISSING = Opening(r"""
    (?:is|are|has|have|went) (?:(?!not )\S+ )?(?:missing|lost|gone|disappeared|vanished|needed)
    would be (?:nice|great|good|lovely|handy|useful)|will do
""")
"""It opens what is said of a wanted thing: "my keys are missing"."""

LACKING = Opening(r"""
    not|no|never|(?:am|are|is|ran|run|all) out of|allergic to|already|enough|hates?|stays?
""")
"""Anywhere in a statement, it keeps the library from suggesting that statement's things."""
