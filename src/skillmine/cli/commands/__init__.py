"""One module for each command, with `configure(parser)` and `run(args)`.

The module's docstring is the command's help. Heavy imports stay inside `run`. A new module is
found by being here. The options that say how answers are read come from `files/options.py`.
"""
