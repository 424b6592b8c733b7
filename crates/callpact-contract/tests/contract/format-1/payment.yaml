contract: payment
sensitive: [/payer/email]
destructive: true
versions:
  1:
    def:
      email: string.email
      amount: '/^\d+\.\d{2}$/'
      code: string.upper
      count: string.integer.parse
      note: "string = ''"
      span: [number, number]
      '+': delete
  2:
    def:
      payer: {email: string.email}
      amount: number.integer >= 0
      code: string
      count: number.integer
      note: [string, '@', for the statement]
      span: [number, '...', 'number[]']
      method?: [{kind: "'card'", last4: string == 4}, '|', {kind: "'bank'", iban: string}]
    migrate:
      - move: {from: /email, to: /payer/email}
      - convert: {at: /amount, to: integer, scale: 2}
  3:
    def: {payer: {email: string.email}, amount: number.integer >= 0, large: boolean}
    migrate:
      - compute: {at: /large, expr: self.amount > 100000}
      - drop: {at: /code}
      - drop: {at: /count}
      - drop: {at: /note}
      - drop: {at: /span}
      - drop: {at: /method}
    back:
      - drop: {at: /large}
    accept: [compute /large]
invariants:
  known: {call: is_known}
