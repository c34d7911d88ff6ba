checks
✔ lint
✖ 2 type errors
✔ format
over
