# `check` depends on the key that `data.source` names. NaN never equals itself, so with your own
# folder `check` always runs, and hashes it. DVC could not: it follows no link to a folder.
builtin: 0
folder: .nan
