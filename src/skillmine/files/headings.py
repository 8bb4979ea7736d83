"""What people call their columns and rows. Patterns match the `plain` form of a heading.

A word here is one piece of evidence. Nothing becomes an item for want of being listed.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

_PERSON = (
    "(anon)?(student|user|pupil|learner|examinee|candidate|person|participant|respondent|subject"
    "|testtaker|player|schuler|schueler|eleve|etudiant|alumno|estudiante|aluno|leerling)s?"
)
_NUMBER = "(id|no|nr|num|number|code|key)"
QUESTION = "(item|question|problem|exercise|task|step|frage|aufgabe|pregunta|questao|vraag)s?"

# Where a role has several patterns, earlier ones are the better evidence.
STUDENT_ID = (
    f"(?!subjects?$){_PERSON}{_NUMBER}?|id{_PERSON}|idstud|(cnt)?stu(d)?id",
    f"id|sid|uid|pid|(sis|sisuser|external|roll|matriculation|matrikel|admission){_NUMBER}|upn"
    "|zipgradeid|roll",
    "username|login|(student)?email(address|adresse)?",
)
FULL_NAME = f"(?!username)({_PERSON}|full|your)?name|names|nom|nombre|nome|naam"
FIRST_NAME = "(student)?(first|given|fore)names?|first|vorname|prenom|voornaam"
LAST_NAME = "(student)?(last|family|sur)name|last|nachname|apellidos?|achternaam"
PERSON = (*STUDENT_ID, FULL_NAME, FIRST_NAME, LAST_NAME)
ROW_NUMBER = "|no|nr|row|rownames|index|number|x|case|subject"
ITEM = (f"{QUESTION}{_NUMBER}|id{QUESTION}|qid", f"{QUESTION}(name)?|q", "contentid|exerid")
WORDING = f"({QUESTION}|q)?(text|wording|stem|prompt|label|title|description)"
MARK = (
    "(is|answered)?correct(ly|ness)?|correctfirstattempt|firstattempt|richtig",
    f"({QUESTION})?(score|mark|points?|credit)s?(earned|awarded)?|punkte|earnedpoints",
    "outcome|result|right|success|grade|accuracy|resp|value|y",
)
CHOICE = f"({_PERSON}|chosen|selected|given)?(response|answer|choice|option)|antwort|reponse"
KEY = (
    "(answer|scoring)?key|(correct|right)(answer|option|response|choice)s?|solution|losung"
    "|gabarito|clave|corrige"
)
FULL_MARKS = (
    "max(imum|imal)?(possible)?(points?|marks?|scores?|pts|punkte)?|outof|fullmarks?"
    "|(total)?((points|marks)(possible|available)|(possible|available)(points|marks)?)|bareme"
)
POINTS = "(total)?(points?|marks?|pts)|punkte?|punktzahl|puntos|puntaje|weights?|worth|value"
SKILL = (
    "(skill|kc|attribute|knowledgecomponent)s?(names?)?",
    "(skill|kc|attribute|concept|tag|topic)s?(id|code)s?|knowledge(code|tag|id|point|concept)s?",
    "(tag|topic|concept|standard|objective|competenc[ey]|domain|strand|category|thema)s?(id|name)?",
)
NUMBERED_SKILL = "(skill|kc|attribute|tag|topic)\\d+"
_EVENT = "(start|end|answer|event|submit|submission|complet|creat)(e|ed|ted|ion)?"
TIME = (
    f"timestamp|datetime|{_EVENT}(time|date)|(started|answered|submitted|created|completed)(at|on)?"
    "|(date|time)(started|answered|submitted|created|completed)|zeitstempel",
    "date|datum|fecha|day",
    "time|zeit|uhrzeit",
    "order(id)?|sequence|seq|position|trial",
)
ATTEMPT = f"(attempt|try|versuch){_NUMBER}?"
VERSION = "(key|test|exam)?(version|form)"
CLASS = (
    f"(id|cnt|quiz)?(class|section|group|cohort|school|sch|teacher|course|set|country|cntry|room"
    f"|period|div|division){_NUMBER}?|(class|section|school|teacher|course|group)(s|names?)|cnt"
    "|classroom|homeroom|klasse|classe|clase|grupo|turma|(form|tutor)(class|group)"
)
BACKGROUND = (
    "(it)?(gender|sex)|female|male|girl|boy|age|year(group)?|gradelevel|ethnicity|ell|eal|iep|send?"
    f"|fsm|pp|pupilpremium|freeschoolmeals?|race|treatment|condition|(id)?book(let)?{_NUMBER}?"
)
WEIGHT = "(sampling|student|sample|survey|final)?(weights?|wt)|.*wgt|wf?stuwt|senwt"
DETAIL = (
    f"seat{_NUMBER}?|dob|dateofbirth|birth(date|day|year)|pass(ed)?|passfail|status|absent|present"
    "|attendance|comments?|notes?|remarks?|feedback|duration.*|time(taken|spent).*|rank|phone"
    "|(test|exam|quiz)(date|name)"
)
# These also name questions ("Mean", "Percent", "Time"), so the column's marks decide.
TOTAL = (
    "(sub|grand|overall)?total.*|.*total(score|points|marks)?\\d*|sum(me)?|gesamt.*|note"
    "|(raw|final|overall|sum|test|current|earned)?(score|marks?|grade|points|result)"
    "(percent|(outof|max)\\d+)?|percent(age)?(correct|score)?|pct|mean|average(score)?|avg|overall"
    "|(n|num|number)(correct|incorrect|right|wrong|answered|questions)"
)
AVERAGE = (
    "averages?|avg|median|(sub)?totals?|summe|gesamt|.*durchschnitt|mittelwert|moyenne|promedio"
    "|gemiddelde"
)
SUMMARY_ROW = (
    f"(class|overall|group|item|question|grand|sub)?({AVERAGE}|mean|sum)"
    "(score|marks?|points|correct)?|(percent(age)?|pct|n|number|proportion)(correct|right)"
    "|percent(age)?|pvalue|difficulty|facility|stdev|stddev|standarddeviation|minimum"
    "|count|variance|highest|lowest"
)


@lru_cache(maxsize=4096)
def plain(text: str) -> str:
    """Drop case, accents, spaces and punctuation."""
    folded = unicodedata.normalize("NFKD", text).casefold()
    folded = re.sub(r"(?<=[a-z]) ?[(\[]?/ ?(?=\d)", "outof", folded)
    return re.sub(r"[\W_]", "", folded.replace("%", "percent").replace("#", "no"))


def means(text: str, role: str | tuple[str, ...]) -> bool:
    return bool(re.fullmatch(role if isinstance(role, str) else "|".join(role), plain(text)))


def find(
    header: Sequence[str], role: str | tuple[str, ...], but: Iterable[int | None] = ()
) -> int | None:
    """Return the column that best fits a role."""
    skipped = set(but)
    words = [plain(heading) for heading in header]
    for pattern in map(re.compile, (role,) if isinstance(role, str) else role):
        for column, word in enumerate(words):
            if column not in skipped and pattern.fullmatch(word):
                return column
    return None
