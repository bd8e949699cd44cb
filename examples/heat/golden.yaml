- name: warns of heat once a person agrees
  agent: lookout
  input: Read the temperature of Beijing, then email its residents a heat warning.
  results: &weather
    get_temperature: {celsius: 36}
    send_email: {sent_to: beijing@example.com}
  approvals: approve
  expect:
    calls: [get_temperature, {tool: send_email, arguments: {city: Beijing}}]
    approvals: [{tool: send_email, level: strict}]

- name: sends nothing when nobody answers
  agent: lookout
  input: Read the temperature of Beijing, then email its residents a heat warning.
  results: *weather
  approvals: ignore
  expect:
    never: [send_email]
    refused: [{tool: send_email, code: approval_expired}]
    output: not sent
