<% if let Some(cache) = cache -%>
export CUSWEEP_CACHE=[[ cache ]]
<% endif -%>
[[ start ]]
shard=[[ shard ]]
job="$out/runs/[[ runner.name ]]-$shard"
mkdir -p "$out/runs"
<% if format == Format::Kubernetes -%>
# An earlier pod may have done all of this shard, or all but this script's last line.
if [ -s "$job.exit" ]; then exit "$(cat "$job.exit")"; fi
rm -f "$job/report.html"
<% endif -%>
<% include "deadline.sh" %>
code=0
timeout --foreground -k "$((margin / 4 + 1))" "$left" cusweep [[ words ]] \
  --shard "$shard/[[ runner.shards ]]" --out "$job"
<%- if format == Format::Kubernetes %> &
# An evicted pod leaves no exit code, and the next one resumes its folder.
trap 'kill $!; wait; exit 143' TERM
wait $!<% endif %> || code=$?
# 124 is the code for running out of time. A sweep that then had to be killed gives 137.
if [ "$code" = 137 ] && [ "$(date +%s)" -ge "$((now + left))" ]; then code=124; fi
if [ "$code" = 124 ]; then echo "The job ran out of time. Give its runner more shards or a longer timeout." >&2; fi
<% if format == Format::Kubernetes -%>
# A sweep that was killed, as for memory, is resumed by the next pod too.
if [ "$code" -gt 128 ]; then exit "$code"; fi
<% endif -%>
echo "$code" >"$job.exit"
