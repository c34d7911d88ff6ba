# shellcheck shell=sh
# Runs the command in its directory. The launcher kills what is left when this ends.
cd -- "$1" || exit 126
shift
# This fails on a system other than Linux, where the launcher needs none of what follows.
read -r pid _ 2>/dev/null </proc/self/stat || exec "$@" 3>&-
[ -t 0 ] && exec setsid -c -- "$@" 3>&-
# Without a pid namespace, nothing is killed.
[ "$pid $PPID" = "$$ 1" ] || exec "$@" 3>&-

trap : TERM
exec 4>&2 2>/dev/null
(exec "$@" 2>&4 3>&- 4>&-)
status=$?

has_company() {
  set -- /proc/[0-9]*
  [ $# -gt 2 ]
}
if has_company && sleep 0.1 && has_company; then
  echo $status >&3
fi
while has_company; do sleep 0.5; done
exit $status
