"""The `checkrein` command: its `grammar`, its `local` and `remote` commands, their `output`, and the `server`."""
