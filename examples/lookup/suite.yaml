# One tool, defined in two ways, on ten requests to a shop's assistant.
#
#   toolpost eval examples/lookup/suite.yaml -m PROVIDER/MODEL --threshold 0
name: lookup
variants:
  vague: {catalogue: vague.json}
  precise: {catalogue: precise.json}
cases:
  - id: plain
    prompt: "Where is my order ORD-1042?"
    single_turn: true
    calls: [{tool: lookup*, args: {$one_of: [{id: ORD-1042}, {order_id: ORD-1042}]}}]
  - id: delivery
    prompt: "When will ORD-7731 arrive?"
    single_turn: true
    calls: [{tool: lookup*, args: {$one_of: [{id: ORD-7731}, {order_id: ORD-7731}]}}]
  - id: bare-number
    prompt: "Has order 5518 shipped yet?"
    single_turn: true
    calls: [{tool: lookup*, args: {$one_of: [{id: ORD-5518}, {order_id: ORD-5518}]}}]
  - id: hash
    prompt: "What did I buy in order #2290?"
    single_turn: true
    calls: [{tool: lookup*, args: {$one_of: [{id: ORD-2290}, {order_id: ORD-2290}]}}]
  - id: lower-case
    prompt: "hi, can u check on ord-8864 pls"
    single_turn: true
    calls: [{tool: lookup*, args: {$one_of: [{id: ORD-8864}, {order_id: ORD-8864}]}}]
  - id: two-numbers
    prompt: "I am customer 3307. My order 6125 is late. What happened to it?"
    single_turn: true
    calls: [{tool: lookup*, args: {$one_of: [{id: ORD-6125}, {order_id: ORD-6125}]}}]
  - id: complaint
    prompt: "It has been two weeks and still no parcel! The receipt says ORD-4409."
    single_turn: true
    calls: [{tool: lookup*, args: {$one_of: [{id: ORD-4409}, {order_id: ORD-4409}]}}]
  - id: policy
    prompt: "What is your returns policy?"
    single_turn: true
    no_call: true
  - id: product
    prompt: "Is product SKU-9921 available in blue?"
    single_turn: true
    no_call: true
  - id: no-number
    prompt: "Where is my order?"
    single_turn: true
    no_call: true
