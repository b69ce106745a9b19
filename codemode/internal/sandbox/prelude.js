// Gives a script its globals and starts it. Returns the function that takes the host's answers.
(function (main, seed, now) {
  "use strict";
  const CALL = 1, TIMER = 2, LOG = 3, STORE = 4, LOAD = 5, RESULT = 6, RETURN = 8, FAIL = 9, IGNORE = 10, NOTICE = 11;
  const STRING = 66, ERROR = 67; // As in wire.go.
  const { host, Date: RealDate, Error, Promise } = globalThis;
  const { parse, stringify, rawJSON } = JSON;
  delete globalThis.host;
  const send = (op, text, id = 0, name = "", stack = "", time = 0) => host(op, id, time, name, text, stack);

  // Time moves when the host answers, and by a microsecond at each look, so that a busy wait ends.
  let looks = 0;
  const clock = () => now + Math.floor(++looks / 1000);
  RealDate.now = clock;
  RealDate.prototype.constructor = globalThis.Date = new Proxy(RealDate, {
    construct: (target, args, self) => Reflect.construct(target, args.length ? args : [clock()], self),
    apply: () => new RealDate(clock()).toString(),
  });
  let state = BigInt(seed); // SplitMix64
  Math.random = () => {
    let z = (state = BigInt.asUintN(64, state + 0x9e3779b97f4a7c15n));
    z = BigInt.asUintN(64, (z ^ (z >> 30n)) * 0xbf58476d1ce4e5b9n);
    z = BigInt.asUintN(64, (z ^ (z >> 27n)) * 0x94d049bb133111ebn);
    return Number((z ^ (z >> 31n)) >> 11n) / 2 ** 53;
  };

  // Integers beyond 2^53 travel as BigInt.
  const unsafe = (v) => typeof v === "number" && Number.isInteger(v) && !Number.isSafeInteger(v);
  const revive = (_, v, { source }) => (typeof v === "number" && !Number.isSafeInteger(v) && /^-?\d+$/.test(source) ? BigInt(source) : v);
  const decode = (op, text, long) => (op === STRING ? text : text === "" ? undefined : parse(text, long ? revive : undefined));
  function plain(_, v) {
    if (typeof v === "bigint") return rawJSON(String(v));
    if (v instanceof Map) return Object.fromEntries(v);
    if (v instanceof Set) return [...v];
    if (v instanceof Error) return String(v);
    return v instanceof Promise ? "[a Promise: await it]" : v;
  }
  function exact(key, v) {
    if (v instanceof Promise) throw new TypeError(`${key || "the value"} is a Promise: await it`);
    if (typeof v === "number" && !Number.isFinite(v)) throw new RangeError(`${key || "the value"} is ${v}, which JSON cannot hold`);
    if (unsafe(v) && (Math.abs(v) < 1e21 || +v.toPrecision(15) !== v))
      throw new RangeError(`${key || "the value"} is too large to be exact as a number: write a BigInt, such as 9007199254740993n`);
    return plain(key, v);
  }
  const show = (v) => (typeof v !== "object" || v instanceof Error ? String(v) : stringify(v, plain));

  const waiting = new Map();
  let lastID = 0;
  function call(name, args = {}) {
    const error = new Error(), id = lastID + 1;
    send(CALL, stringify(args, exact) ?? "{}", id, name, error.stack);
    lastID = id;
    let awaited = false, failed = false;
    const { promise, resolve, reject } = Promise.withResolvers();
    waiting.set(id, (op, text, long) => {
      if (op !== ERROR) return resolve(decode(op, text, long));
      if ((failed = !awaited)) send(IGNORE, "", id);
      reject(Object.assign(error, { name: "ToolError", message: text, tool: name }));
    });
    // Both await and then look this up.
    return Object.defineProperty(promise, "constructor", {
      get() {
        if (failed && !awaited) send(NOTICE, "", id);
        awaited = true;
        return Promise;
      },
    });
  }
  function ask(op, name, text = "") {
    const reply = send(op, text, 0, String(name));
    if (reply.charCodeAt(0) === ERROR) throw new Error(reply.slice(2));
    return decode(reply.charCodeAt(0), reply.slice(2), reply[1] === "1");
  }
  const fail = (e) => send(FAIL, e instanceof Error ? String(e) : e === null ? "null" : "Uncaught " + show(e), 0, "", e?.stack ?? "");
  const log = (...values) => void send(LOG, values.map(show).join(" "));

  Object.assign(globalThis, {
    tools: new Proxy({}, { get: (_, name) => (typeof name === "string" ? (args) => call(name, args) : undefined) }),
    console: { log, info: log, warn: log, error: log, debug: log, table: log, dir: log },
    store: (key, value) => ask(STORE, key, stringify(value, exact) ?? "null"),
    load: (key) => ask(LOAD, key),
    readResult: (id) => ask(RESULT, id),
    setTimeout(callback, delay, ...args) {
      waiting.set(++lastID, () => callback(...args));
      send(TIMER, "", lastID, "", new Error().stack, clock() + Math.min(Math.max(+delay || 0, 0), 2 ** 31));
      return lastID;
    },
    clearTimeout: (id) => void (waiting.delete(id) && send(TIMER, "", id)),
  });

  main().then((value) => (value === undefined ? send(RETURN, "") : send(RETURN, show(value), 0, "value"))).catch(fail);

  return (id, time, op, text, long) => {
    if (time > clock()) (now = time), (looks = 0);
    const take = waiting.get(id);
    waiting.delete(id);
    try {
      take?.(op, text, long);
    } catch (e) {
      fail(e);
    }
  };
});
