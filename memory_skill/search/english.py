"""What the analyser knows about English, and about how developers shorten it."""


def _words(text: str) -> list[str]:
    return text.split()


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in text.split())


# Function words. They say nothing about a text's subject, so they are neither indexed nor searched.
STOP_WORDS = frozenset(
    _words("""
    a about above after again against all also am an and any are as at be because been before being below
    between both but by can cannot could did do does doing done during each either else ever few for from
    further had has have having he her here hers herself him himself his how however i if in into is it its
    itself just me might more most must my myself neither no nor not of off on once only onto or other
    ought our ours ourselves out over own please same shall she should so some such than that the their
    theirs them themselves then there these they this those though through thus to too under until up upon
    us very via was we were what when where whether which while who whom whose why will with within would
    yet you your yours yourself yourselves dont doesnt didnt isnt cant wont im ive
    """)
)

# Forms that a suffix stemmer cannot relate to their base.
IRREGULAR = _pairs("""
    ate:eat eaten:eat became:become began:begin begun:begin bought:buy broke:break broken:break
    brought:bring built:build came:come caught:catch children:child chose:choose chosen:choose dealt:deal
    drew:draw drawn:draw driven:drive drove:drive fallen:fall fell:fall felt:feel flew:fly flown:fly
    forgot:forget forgotten:forget fought:fight found:find froze:freeze frozen:freeze gave:give given:give
    goes:go gone:go got:get gotten:get grew:grow grown:grow heard:hear held:hold hid:hide hidden:hide
    hung:hang indices:index kept:keep knew:know known:know learnt:learn led:lead lost:lose made:make
    meant:mean men:man met:meet mice:mouse overridden:override overrode:override overwritten:overwrite
    overwrote:overwrite paid:pay ran:run rebuilt:rebuild reran:rerun rewritten:rewrite rewrote:rewrite
    said:say sang:sing sat:sit saw:see seen:see sent:send shown:show slept:sleep sold:sell sought:seek
    spent:spend spoke:speak spoken:speak stole:steal stolen:steal stood:stand taken:take taught:teach
    thought:think threw:throw thrown:throw told:tell took:take understood:understand went:go woke:wake
    women:woman won:win wore:wear worn:wear written:write wrote:write
""")

# Each short form finds the long one, and the other way round. A hyphen stands for a space.
ABBREVIATIONS = _pairs("""
    arg:argument auth:authentication authn:authentication authz:authorization cert:certificate
    ci:continuous-integration cli:command-line config:configuration conf:configuration creds:credentials
    db:database dep:dependency dev:development dir:directory doc:documentation e2e:end-to-end
    env:environment gc:garbage-collection i18n:internationalization a11y:accessibility js:javascript
    k8s:kubernetes lib:library mr:merge-request msg:message npe:null-pointer-exception oom:out-of-memory
    os:operating-system param:parameter perf:performance pg:postgres pkg:package postgres:postgresql
    pr:pull-request prod:production py:python regex:regular-expression repo:repository
    sso:single-sign-on tmp:temporary ts:typescript tz:timezone ui:user-interface var:variable
    venv:virtual-environment vm:virtual-machine
""")
