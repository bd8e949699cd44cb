"""How an approval's events reach approval systems, chat and mail."""
