models:
  default: {base_url: "${LLM_BASE_URL}", model: "${LLM_MODEL}", api_key: "${LLM_API_KEY:-}"}

principals:
  station: {token: "${STATION_TOKEN}", roles: [requester]}
  maria: {token: "${MARIA_TOKEN}", roles: [approver]}
  ops: {token: "${OPS_TOKEN}", roles: [operator, auditor]}

tools:
  get_temperature:
    python: tools:get_temperature
    effect: read
  send_email:
    python: tools:send_email
    approval: strict    # silence for 10 minutes is a refusal, and a refusal closes the tool for the rest of the run
    sandbox:            # a strict tool runs in a sandbox, and has only what is granted here
      network: true
      env: {WEATHER_URL: "${WEATHER_URL}", WEATHER_KEY: "${WEATHER_KEY}"}

agents:
  lookout:
    instructions: >-
      You watch the weather.
      If a tool responds with an error, reply only: "Sorry, the warning was not sent."
    tools: [get_temperature, send_email]
    limits: {rounds: 4}
