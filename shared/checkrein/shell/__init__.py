"""One step, the same in every service: take what waits, decide, commit once, and only then act.

`step` and `batch` are pure. `loop` drives them, over a `store` and, between processes, `kafka`.
"""
