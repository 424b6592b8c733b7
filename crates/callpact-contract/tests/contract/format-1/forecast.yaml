contract: "forecast"
# version_key: schemaVersion  # the key in each stored value that holds its version
write: 1  # the version that the model is asked for; CALLPACT_WRITE_FORECAST overrides it
sensitive: []  # paths in the newest version to mask in the ledger, such as /customerId
destructive: false
versions:
  1:
    prompt: "forecast-v1"
    schema: {
        "type": "object",
        "properties": {
          "city": {
            "type": "string"
          },
          "days": {
            "type": "integer",
            "minimum": 1,
            "maximum": 14
          },
          "units": {
            "enum": [
              "metric",
              "imperial"
            ]
          },
          "include": {
            "type": "array",
            "items": {
              "enum": [
                "wind",
                "rain",
                "uv"
              ]
            }
          }
        },
        "required": [
          "city",
          "days"
        ]
      }
  # A released version never changes. Add the next one, with the steps that lead to it:
  # 2:
  #   def: {summary: string}
  #   migrate:
  #     - move: {from: /title, to: /summary}
# invariants:  # CEL over the newest version; a value that breaks one goes to review
#   has-title: size(self.title) > 0
# decisions:  # outcomes that replay must keep
#   queue: "self.priority == 'high' ? 'urgent' : 'normal'"
