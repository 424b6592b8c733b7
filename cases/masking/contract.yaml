# In calls.jsonl, every value that must not be stored holds "zq7" or "9081726".
contract: admission
version_key: v
write: 2
sensitive: [/patient/ssn, /pin, /contacts/*/mail, /accounts, /payment/card]
versions:
  1:
    def: {title: string, social: string, "code?": string}
  2:
    schema:
      type: object
      required: [title, patient]
      properties:
        title: {type: string}
        patient:
          type: object
          required: [ssn]
          properties:
            ssn: {type: string, pattern: ^S-, x-aliases: [nationalId]}
            ward: {type: string}
        pin: {type: integer, maximum: 99999999}
        count: {type: integer}
        contacts:
          type: array
          items: {type: object, required: [mail], properties: {mail: {type: string, format: email}, role: {type: string}}}
        accounts: {type: object, additionalProperties: {type: object, properties: {balance: {type: number}}}}
        labels: {type: object, additionalProperties: {type: string}}
        extra: {type: object}
        payment:
          anyOf:
            - {type: object, required: [card], properties: {card: {enum: [visa]}}}
            - {type: object, required: [iban], properties: {iban: {type: string}}}
    migrate:
      - move: {from: /social, to: /patient/ssn}
      - convert: {at: /code, from: string, to: integer}
      - move: {from: /code, to: /pin}
invariants:
  known: "!self.patient.ssn.endsWith('bad') || int(self.patient.ssn) > 0"
decisions:
  whole: self.patient
  part: self.patient.ssn.substring(2)
  heading: self.title
