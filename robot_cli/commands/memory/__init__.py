"""robot-tral memory"""

import typer

from robot_cli.commands.memory import look, mend, review, share

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Look at, correct and share what was learned."
)
app.command("list")(look.list_contents)
for command in (look.show, review.review, mend.relabel, mend.forget, mend.undo, share.export):
    app.command()(command)
app.command("import")(share.import_)
