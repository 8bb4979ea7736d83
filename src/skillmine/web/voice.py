"""How the page words a note: options and commands go by the labels of its own fields."""

from skillmine.core.notes import Command, Option, TerminalVoice
from skillmine.web.forms import ANALYSES, FILES, READING, SKILLS

_FIELDS = {**FILES, "compare": FILES["q"], **READING, "skills": SKILLS}
_OTHER_COMMANDS = {"read": "'Correct the reading'", "rename": "'Rename the skills'"}


class PageVoice(TerminalVoice):
    """What the page does not offer is named as the command line has it."""

    def option(self, option: Option) -> str:
        if option.name not in _FIELDS:
            return f"{super().option(option)} (on the command line)"
        field, value = _FIELDS[option.name], option.value
        if field.options and value is not None:
            chosen = field.options.get("yes" if value is True else value, field.options[""])
            return f"'{field.label}: {chosen}'"
        if value is None or (isinstance(value, str) and value.isupper()):
            return f"'{field.label}'"
        return self.text(f"'{field.label}: {value}'")

    def command(self, command: Command) -> str:
        if command.name in ANALYSES:
            return f"'{ANALYSES[command.name].label}'"
        return _OTHER_COMMANDS.get(command.name) or super().command(command)
