# `run-once`. This is any budget over only Jobs, CI runners or other pods that are never restarted. It is there to let
# them finish, so it is never an error, but a forecast stalls on it.
controller: run-once
budgets:
  - podsRunOnce: true
    when: '{{ maxUnavailable in [0, "0%"] or minAvailable == "100%" or (minAvailable is number and minAvailable > 0) }}'
    lifts: when-pods-end
    until: >-
      its pods, which run once, have ended{% if minAvailable is number and pods > minAvailable %}, but only once it is down to {{ minAvailable }};
      the others can be evicted, and their work lost{% endif %}
    help: give drains a timeout that is longer than those pods run, since an eviction would lose their work
