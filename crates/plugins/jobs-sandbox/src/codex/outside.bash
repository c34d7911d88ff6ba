# Runs the launcher, and exits with the first status that comes back: the command's, if it left
# processes running, and else the launcher's. This runs unconfined, so it uses only builtins.
exec 4>&1
read -r status < <(
  cd / && "$@" 3>&1 >&4 4>&-
  echo $?
)
exit "${status:-1}"
