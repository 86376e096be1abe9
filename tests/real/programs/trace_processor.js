// node trace_processor.js FOLDER TRACE SQL
// Loads a trace into Perfetto's trace processor, as the web worker in FOLDER, and prints the first
// column of a query's rows.
const fs = require("fs"), path = require("path"), vm = require("vm");
const [folder, trace, query] = process.argv.slice(2);

// What the worker needs of a browser.
Object.assign(globalThis, {
  self: globalThis,
  location: { href: "" },
  importScripts() {},
  XMLHttpRequest: class {
    open(method, name) { this.response = fs.readFileSync(path.join(folder, name)); }
    send() {}
  },
});
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));

// The numbers are those of Perfetto's trace_processor.proto.
const APPEND = 1, FINALIZE = 2, QUERY = 3, TRACE_DATA = 101, QUERY_ARGS = 103;
const varint = n => n < 128 ? [n] : [n & 127 | 128, ...varint(n >>> 7)];
const number = (field, n) => Buffer.from([...varint(field << 3), ...varint(n)]);
const nested = (field, ...parts) => {
  const body = Buffer.concat(parts);
  return Buffer.concat([Buffer.from([...varint(field << 3 | 2), ...varint(body.length)]), body]);
};

const replies = [], port = { postMessage: data => replies.push(data) };
let sequence = 0;
const request = (method, ...fields) =>
  port.onmessage({ data: nested(1, number(1, sequence++), number(2, method), ...fields) });

self.onmessage({ data: port });
setTimeout(() => {
  // The answer is one string between two marks, so the reply need not be decoded.
  const sql = `with answer(line) as (${query}) select upper('begin:') ||
    ifnull(group_concat(line, char(10)), '') || upper(':end') from answer`;

  request(APPEND, nested(TRACE_DATA, fs.readFileSync(trace)));
  request(FINALIZE);
  request(QUERY, nested(QUERY_ARGS, nested(1, Buffer.from(sql))));

  const reply = Buffer.concat(replies).toString(), answer = /BEGIN:(.*):END/s.exec(reply);

  if (!answer)
    throw new Error(reply);
  console.log(answer[1]);
});
