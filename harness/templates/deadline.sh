now=$(date +%s)
<% match format -%>
<% when Format::Kubernetes -%>
began=$now
limit=[[ minutes * 60 ]]
<% when Format::Github | Format::Action -%>
began=${CUSWEEP_JOB_BEGAN:-$now}
limit=[[ minutes * 60 ]]
<%- if minutes > self::SIX_HOURS_IN_MINUTES %>
if [ "${RUNNER_ENVIRONMENT-}" = github-hosted ]; then limit=[[ self::SIX_HOURS_IN_MINUTES * 60 ]]; fi
<%- endif %>
<% when Format::Gitlab -%>
began=$(date -d "${CI_JOB_STARTED_AT:-now}" +%s) || began=$now
# The runner's own maximum may be lower than this job's timeout.
limit=${CI_JOB_TIMEOUT:-[[ minutes * 60 ]]}
<% when Format::Slurm -%>
began=$now
limit=[[ minutes * 60 ]]
if span=$(SLURM_TIME_FORMAT=%s squeue -h -j "${SLURM_ARRAY_JOB_ID}_$shard" -o '%S %e' | grep -xE '[0-9]+ [0-9]+'); then
  began=${span% *}
  limit=$((${span#* } - began))
fi
<% endmatch -%>
# The sweep is stopped before the job is, so that it cleans up and its results are kept.
margin=$((limit < 7200 ? limit / 6 : 1200))
spent=$((now - began))
# A time outside the job's span comes from a clock that is wrong.
if [ "$spent" -lt 0 ] || [ "$spent" -gt "$limit" ]; then spent=0; fi
left=$((limit - margin - spent > 0 ? limit - margin - spent : 1))
