"""What the analyser knows about English, and about how developers shorten it."""


def _words(text: str) -> list[str]:
    return text.split()


def _groups(text: str) -> list[list[str]]:
    return [group.split(":") for group in text.split()]


# Function words. They say nothing about a text's subject, so they are neither indexed nor searched.
STOP_WORDS = frozenset(
    _words("""
    a about above after again against all also am an and any are as at be because been before being below
    between both but by can cannot could did do does doing done during each either else ever few for from
    further had has have having he her here hers herself him himself his how however i if in into is it its
    itself just me might more most must my myself neither no nor not of on once only onto or other
    ought our ours ourselves over own please same shall she should so some such than that the their
    theirs them themselves then there these they this those though through thus to too under until up upon
    us very via was we were what when where whether which while who whom whose why will with within would
    yet you your yours yourself yourselves dont doesnt didnt isnt cant wont im ive
    """)
)

# Words that turn up in a request about anything. They count for less, which a small store has too
# little text to work out for itself.
LIGHT_WORDS = _words("""
    able actually already always anything ask bit come even every everything find get give go good great
    happen hello help hey hi keep kind know let like likely look lot make many may maybe mean mention much
    need never new now off ok okay one out probably put really remember say see seem show somebody
    someone something sort still stuff sure take tell thank thing think time try two type use want way well
    work yeah yes
""")

# Forms that a suffix stemmer cannot relate to their base.
_IRREGULAR = _groups("""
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
IRREGULAR = dict(_IRREGULAR)

# Each name in a group finds the others. A hyphen stands for a space.
ABBREVIATIONS = _groups("""
    a11y:accessibility arg:argument auth:authn:authentication auth:authz:authorization cert:certificate
    ci:continuous-integration cli:command-line conf:config:configuration creds:credentials db:database
    dep:dependency dev:development dir:directory:folder doc:documentation e2e:end-to-end env:environment
    gc:garbage-collection i18n:internationalization js:javascript k8s:kubernetes lib:library
    mr:merge-request msg:message npe:null-pointer oom:out-of-memory os:operating-system param:parameter
    perf:performance pg:postgres:postgresql pkg:package pr:pull-request prod:production
    regex:regexp:regular-expression repo:repository sso:single-sign-on temp:tmp:temporary ts:typescript
    tz:timezone:time-zone ui:user-interface var:variable venv:virtualenv:virtual-environment
    vm:virtual-machine
""")
