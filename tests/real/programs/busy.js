// The JIT, the collector, exceptions, regular expressions, WebAssembly, a worker and a child.
const { execSync } = require("child_process");
const { createHash } = require("crypto");
const { Worker } = require("worker_threads");
const zlib = require("zlib");

const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2));
const bottomless = () => bottomless() + 1;
console.log(fib(27));
try {
  bottomless();
} catch (error) {
  console.log(error.name);
}

const rows = Array.from({ length: 20000 }, (_, i) => ({ key: `row${(i * 7919) % 1000}`, i }));
const text = JSON.stringify(rows.sort((a, b) => a.key.localeCompare(b.key) || a.i - b.i));
console.log(text.match(/row\d*7"/g).length);
console.log(createHash("sha256").update(zlib.gunzipSync(zlib.gzipSync(text))).digest("hex"));

const add = "0061736d0100000001070160027f7f017f030201000707010361646400000a09010700200020016a0b";
console.log(new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(add, "hex"))).exports.add(2, 3));
console.log(execSync("echo from a child").toString().trim());
new Worker("require('worker_threads').parentPort.postMessage(6 * 7)", { eval: true })
  .on("message", (answer) => console.log(answer));
process.exitCode = 3;
