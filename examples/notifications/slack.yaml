# A Slack incoming webhook. Not run against the real service: see README.md.
notifications:
  slack:
    webhook:
      url: "${SLACK_WEBHOOK_URL}"
      cut_at: 1200              # A section holds 3,000 characters, and a whole message about 13,000.
      body:
        text: "{{ title }}"     # What a push notification shows.
        blocks:                 # In plain_text, * _ and ~ stay as they are.
          - type: header
            text: {type: plain_text, emoji: false, text: "{{ title }}"}
          - type: section
            text:
              type: plain_text
              emoji: false
              text: |-
                Arguments: {{ arguments }}
                Facts: {{ facts }}
          - type: section
            text:
              type: plain_text
              emoji: false
              text: |-
                Why it is held ({{ level }}): {{ reason }}
                Rules: {{ rules }}
          - type: section
            text:
              type: plain_text
              emoji: false
              text: |-
                Asked by: {{ requester }}
                Their task: {{ task }}
          - type: section
            text: {type: plain_text, emoji: false, text: "The model's own words, unchecked: {{ model_says }}"}
          - type: section
            text:
              type: plain_text
              emoji: false
              text: |-
                Decided by: {{ approvers }}
                Deadline: {{ expires_at }}
          - type: section
            text: {type: mrkdwn, verbatim: true, text: "{{ how_to_decide }}"}
