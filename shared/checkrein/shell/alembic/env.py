"""Alembic's entry point. `checkrein.shell.migrate` supplies the connection, and owns its transaction."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    version_table=context.config.attributes["version_table"],
    render_as_batch=True,
)
context.run_migrations()
