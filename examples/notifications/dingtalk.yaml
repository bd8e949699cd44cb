# A DingTalk custom robot. Not run against the real service: see README.md.
notifications:
  dingtalk:
    webhook:
      url: "${DINGTALK_WEBHOOK_URL}"
      cut_at: 1800                          # A request holds 20,000 bytes.
      delivered_when: response.errcode == 0 # A refusal comes with status 200.
      body:
        msgtype: text
        text: {content: "Checkrein: {{ summary }}"}
        at: {isAtAll: false}
