[[ start ]]
baseline=[[ baseline ]]
<% if let Some((all, seconds)) = wait -%>
# No job can wait for another, so this one watches the volume.
trap 'exit 143' TERM
for job in [[ all ]]; do
  while [ ! -s "$out/runs/$job.exit" ] && [ "$SECONDS" -lt [[ seconds ]] ]; do sleep 2; done
done
<% endif -%>
status=0
mkdir -p "$out"
printf '# cusweep\n\n' >"$out/summary.md"
: >"$out/details.md"
say() {
  printf -- '- %s\n' "$1" >>"$out/summary.md"
}
# problem CODE TEXT. Exit code 1 outranks the others, and a canary never fails the night.
canary=
problem() {
  if [ -n "$canary" ]; then
    say "**Canary $canary: $2**"
    echo "[[ warning ]]Canary $canary: $2" >&2
  else
    say "**$2**"
    if [ "$1" = 1 ] || [ "$status" = 1 ]; then status=1; else status=3; fi
  fi
}
meaning() {
  case $1 in
    1) echo "exited with 1: a case went wrong, or a requirement is unmet." ;;
    3) echo "exited with 3: some results are missing." ;;
    *) echo "exited with $1." ;;
  esac
}
# gather FOLDER JOB... merges what the jobs left.
gather() {
  folder=$1
  shift
  for job; do
    shift
    code=$(cat "$out/runs/$job.exit" 2>/dev/null) || code=lost
    case $code in
      0) ;;
      lost) problem 3 "Job $job did not finish." ;;
      124) problem 3 "Job $job ran out of time. Give its runner more 'shards' or a longer 'timeout', and plan again. To finish this night, repeat its sweep on its folder 'runs/$job', and merge again." ;;
      *) problem "$code" "Job $job $(meaning "$code") See its log." ;;
    esac
    if [ -f "$out/runs/$job/run.json" ]; then set -- "$@" "$out/runs/$job"; fi
  done
  code=0
  if [ $# -gt 0 ]; then cusweep merge "$@" --out "$folder" || code=$?; fi
  # The merge also judges the requirements, which a canary alone cannot meet.
  if [ "$code" != 0 ] && [ -z "$canary" ]; then
    problem "$code" "The merge $(meaning "$code") See the report."
  fi
}
# judge BASE NEW PAGE TEXT
judge() {
  cusweep compare "$1" "$2"[[ options ]] --format html --out "$3" >/dev/null 2>&1 || true
  code=0
  cusweep compare "$1" "$2"[[ options ]] --format markdown >>"$out/details.md" || code=$?
  echo >>"$out/details.md"
  case $code in
    0) say "${canary:+Canary $canary: }$4: no regression." ;;
    1) problem 1 "$4: a regression." ;;
    3) problem 3 "$4: cells or evidence were lost." ;;
    *) problem 3 "$4: cannot compare. See the log." ;;
  esac
}

gather "$out/merged" [[ jobs ]]
if [ ! -f "$out/merged/run.json" ]; then
  problem 3 "There are no results."
else
  if [ -e "$baseline" ]; then
    judge "$baseline" "$out/merged" "$out/compare.html" "Against the baseline"
  else
    say "There is no baseline yet, so nothing was compared. To make one, promote the folder 'merged'."
  fi
  cusweep report "$out/merged"[[ prices ]] --format markdown >>"$out/details.md" || problem 3 "The summary failed."
  echo >>"$out/details.md"
  cusweep report "$out/merged" --format junit --out "$out/junit.xml" >/dev/null || problem 3 "The JUnit report failed."
  <%- if has_site %>
  set -- "$out/merged"
  if [ -e "$baseline" ]; then set -- "$baseline" "$@"; fi
  cusweep report "$@"[[ options ]][[ prices ]] --site "$out/site" || problem 3 "The site failed."
  <%- endif %>
fi
<%- for canary in canaries %>

# The canary is set beside its usual runner's results of the same night.
canary=[[ canary.name ]]
trial=$out/canary/$canary
gather "$trial/[[ canary.name ]]" [[ canary.jobs ]] >/dev/null
gather "$trial/[[ canary.usual ]]" [[ canary.usual_jobs ]] >/dev/null
printf '# Canary %s\n\n' "$canary" >>"$out/details.md"
judge "$trial/[[ canary.usual ]]" "$trial/[[ canary.name ]]" "$trial/compare.html" "Against [[ canary.usual ]]"
<%- endfor %>

cat "$out/summary.md"
{ echo; cat "$out/details.md"; } >>"$out/summary.md"
rm "$out/details.md"
