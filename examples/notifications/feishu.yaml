# A Feishu or Lark custom bot. Not run against the real service: see README.md.
notifications:
  feishu:
    webhook:
      url: "${FEISHU_WEBHOOK_URL}"
      cut_at: 1800                          # A request holds 20 KB.
      delivered_when: response.code == 0    # A refusal may come with status 200.
      body:
        msg_type: text
        content: {text: "Checkrein: {{ summary }}"}
