description: Plans a trip.
def:
  stops: 1 <= Stop[] <= 5
  mode: "'rail' | 'road' = 'rail'"
  budget?: [number > 0, "@", a price in euros]
scope:
  Stop:
    city: string.trim |> string > 0
    nights: 1 <= number.integer <= 14 = 1
