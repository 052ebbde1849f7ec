"""robot-tral memory"""

import typer

from robot_cli.commands.memory import add, edit, look, review, share

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Look at, correct and share what was learned."
)
app.command("list")(look.list_contents)
_EDITS = (edit.relabel, edit.scope, edit.forget, edit.undo)
for command in (look.show, add.add, review.review, *_EDITS, share.export):
    app.command()(command)
app.command("import")(share.import_)
