// Draws the page from the data that html.c puts into it. Text from the traced program is only ever
// set as text, and the URL names things by number.
"use strict";
const ROW_HEIGHT = 18, MOST_ROWS = 1000, MOST_LISTED = 15, MOST_OF_ONE_FUNCTION = 3;
const NARROWEST_BOX_PX = 0.5, NARROWEST_CALL_PX = 2, NARROWEST_LABEL_PX = 32;
const TICK_PX = 110, CALLERS_IN_SIGHT = 5;
const element = id => document.getElementById(id);
const data = JSON.parse(element("data").textContent);

// The data

const functions = data.functions.map(([name], id) => {
  const [source, , isWaiting] = data.details[id];
  return { id, name, source, isWaiting };
});

function readRow(func, [total, self, calls, mean, longest, onCpu]) {
  return { func, name: func.name, source: func.source, total, self, calls, mean, longest, onCpu };
}

function readAllRows() {
  const rows = functions.slice(1).map(func =>
    readRow(func, [...data.functions[func.id].slice(1), data.details[func.id][1]]));
  if (!data.base) return rows;
  const before = new Map();
  for (const [id, ...figures] of data.baseRows.slice(1)) {
    if (typeof id === "string") rows.push(readRow({ name: id }, [0, 0, 0, null, null, null]));
    before.set(rows[typeof id === "string" ? rows.length - 1 : id - 1], figures);
  }
  const change = (now, then) => now === null || then === null ? null : now - then;
  for (const row of rows) {
    const [total, self, calls] = before.get(row) || [0, 0, 0];
    Object.assign(row, { totalChange: change(row.total, total), selfChange: change(row.self, self),
                         callsChange: row.calls - calls });
  }
  return rows;
}

// `end` is the index after a node's subtree.
function readNodes(list) {
  const path = [];
  const nodes = list.map(([id, depth, total, calls, before], index) => {
    const node = { func: functions[id], index, end: index + 1, depth, total, calls, before,
                   parent: path[depth - 1], children: [] };
    if (node.parent) node.parent.children.push(node);
    return path[depth] = node;
  });
  for (const node of nodes.slice(1).reverse())
    node.parent.end = Math.max(node.parent.end, node.end);
  return nodes;
}

function readProfile(from, rows) {
  return { rows, nodes: readNodes(from.nodes), narrowest: from.narrowest,
           omitted: from.omittedFunctions };
}

const threads = data.threads.map((thread, index) =>
  ({ index, label: `${thread.name} [${thread.tid}]`, longestDropped: thread.longestDropped }));

function readCall([thread, id, depth, start, time, values, result]) {
  const func = functions[id];
  const label = func.name + (values ? `(${values})` : "") + (result ? ` = ${result}` : "");
  return { thread: threads[thread], func, depth, start, time, label };
}

const keyOf = call => `${call.thread.index}-${call.depth}-${call.start}`;
const wholeProfile = readProfile(data, readAllRows());
const slowest = data.slowest.map(readCall), callsByKey = new Map();
for (const call of [...data.threads.flatMap(thread => thread.calls.map(readCall)), ...slowest])
  callsByKey.set(keyOf(call), call);
const calls = [...callsByKey.values()].sort((one, other) => other.time - one.time);
const runStart = calls.reduce((least, call) => Math.min(least, call.start), Infinity);
const runEnd = calls.reduce((most, call) => Math.max(most, call.start + call.time), runStart + 1);

function profileOf(thread) {
  const from = thread && data.threads[thread.index];
  if (!from || !from.nodes) return wholeProfile;
  return thread.profile = thread.profile ||
    readProfile(from, from.rows.map(([id, ...figures]) => readRow(functions[id], figures)));
}

// Figures

function duration(ns) {
  if (ns === null) return "";
  const [size, unit] = [[1e9, " s"], [1e6, "ms"]].find(([least]) => ns >= least) || [1e3, "us"];
  return `${(Math.floor(ns * 1000 / size) / 1000).toFixed(3)} ${unit}`;
}

const count = number => number.toLocaleString("en-US");
const percent = (part, whole) => part === null ? "" : `${(100 * part / (whole || 1)).toFixed(1)}%`;
const share = ns => percent(ns, view.profile.nodes[0].total);
const signed = format => change =>
  change ? (change > 0 ? "+" : "-") + format(Math.abs(change)) : "";
const endOfPath = (path = "") => path.replace(/^.*(\/[^/]+\/[^/]+)$/, "\u2026$1");
const CALLS = data.ofSamples ? "samples" : "calls";

function colourOf(func) {
  let hash = 0;
  for (const letter of func.name) hash = (hash * 31 + letter.codePointAt(0)) % 9973;
  return func.isWaiting ? "#a9c4dd" : `hsl(${8 + hash % 44} 88% ${62 + hash % 13}%)`;
}

function colourOfChange({ total, before }) {
  const change = (total - before) / (Math.max(total, before) || 1);
  return `hsl(${change > 0 ? 2 : 215} ${Math.min(400 * Math.abs(change), 90)}% ` +
         `${88 - 26 * Math.sqrt(Math.abs(change))}%)`;
}

// The view, which the URL holds

const FIRST_SORT = data.base ? "selfChange" : data.ofSamples ? "self"
  : data.hasIdleThreads ? "onCpu" : "total";
let view, matches;

function readUrl() {
  const url = new URLSearchParams(location.hash.slice(1));
  const number = key => /^\d{1,15}$/.test(url.get(key)) ? Number(url.get(key)) : undefined;
  const thread = threads[number("thread")], profile = profileOf(thread);
  const hasWindow = number("from") < number("to") && number("from") < runEnd;
  view = {
    thread, profile, zoomed: profile.nodes[number("zoom")] || profile.nodes[0],
    func: number("function") ? functions[number("function")] : undefined,
    call: callsByKey.get(url.get("call")), search: url.get("search") || "",
    sort: COLUMNS.some(column => column.key === url.get("sort")) ? url.get("sort") : FIRST_SORT,
    isReversed: url.has("reversed"),
    from: hasWindow ? number("from") : runStart, to: hasWindow ? number("to") : runEnd,
  };
  element("search").value = view.search;
}

function urlOfView() {
  const hasWindow = calls.length > 0 && (view.from !== runStart || view.to !== runEnd);
  const parts = {
    thread: view.thread && String(view.thread.index), zoom: view.zoomed.index,
    function: view.func && view.func.id, call: view.call && keyOf(view.call), search: view.search,
    sort: view.sort !== FIRST_SORT && view.sort, reversed: view.isReversed && "1",
    from: hasWindow && String(view.from), to: hasWindow && String(view.to),
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value))}`;
}

// A small step, such as a typed letter, gets no place of its own in the browser's history.
function update(parts, isSmallStep) {
  Object.assign(view, parts);
  draw();
  try {
    history[isSmallStep ? "replaceState" : "pushState"](null, "", urlOfView());
  } catch (refusal) {
    // A page in a sandboxed frame has no history, and works without it.
  }
}

// Drawing

function add(parent, tag, text = "", className = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  child.className = className;
  return child;
}

function emptied(id) {
  element(id).replaceChildren();
  return element(id);
}

// `left` and `width` are shares of the parent's width, which is `room` pixels.
function addBox(parent, room, { func, label, figure, depth, left, width, title, colour }) {
  const box = add(parent, "div", label);
  Object.assign(box.style, { left: `${100 * left}%`, width: `${100 * width}%`,
                             top: `${depth * ROW_HEIGHT}px` });
  box.style.background = colour || colourOf(func);
  box.classList.toggle("narrow", width * room < NARROWEST_LABEL_PX);
  box.classList.toggle("match", matches.has(func));
  box.dataset.figure = figure;
  box.title = title + (func.source ? `, ${func.source}` : "");
  box.onmouseenter = () => { element("status").textContent = box.title; };
  return box;
}

function addNode(node, room, left, width) {
  const { func, depth, total, before } = node, hasBase = before !== undefined;
  const growth = before ? signed(part => percent(part, before))(total - before) : "new";
  const title = `${func.name}: ${duration(total)}, ${share(total)}` +
    (depth ? `, ${count(node.calls)} ${CALLS}` : "") +
    (hasBase ? `, was ${duration(before)} (${growth || "the same"})` : "");
  const box = addBox(element("flame"), room, { func, label: func.name, depth, left, width, title,
    figure: hasBase ? growth : share(total), colour: hasBase && colourOfChange(node) });
  box.classList.toggle("above", depth < view.zoomed.depth);
  box.classList.toggle("chosen", func === view.func);
  box.onclick = () => update({ zoomed: node, func: depth ? func : undefined });
}

function drawFlame() {
  const { zoomed, profile } = view, room = emptied("flame").offsetWidth;
  const scale = 1 / (zoomed.total || 1), waiting = [[zoomed, 0]];
  let deepest = 0;
  for (let node = zoomed.parent; node; node = node.parent) addNode(node, room, 0, 1);
  while (waiting.length) {
    let [node, left] = waiting.pop();
    addNode(node, room, left, node === zoomed ? 1 : Math.min(node.total * scale, 1 - left));
    deepest = Math.max(deepest, node.depth);
    for (const child of node.children) {
      if (child.total * scale * room >= NARROWEST_BOX_PX) waiting.push([child, left]);
      left += child.total * scale;
    }
  }
  element("flame").style.height = `${(deepest + 1) * ROW_HEIGHT}px`;
  element("reset").disabled = !zoomed.depth;
  element("flame-note").textContent = [
    zoomed.before !== undefined && `Red took longer than in ${data.base}, and blue took less time.`,
    profile.narrowest && `Paths under ${duration(profile.narrowest)} count for their callers.`,
  ].filter(Boolean).join(" ");
}

function drawRuler(room) {
  const ruler = emptied("ruler"), length = view.to - view.from;
  const least = Math.max(length * TICK_PX / room, 1), power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find(factor => power * factor >= least);
  const [size, unit] = [[1e9, "s"], [1e6, "ms"]].find(([limit]) => view.to >= limit) || [1e3, "us"];
  const digits = Math.max(Math.ceil(Math.log10(size / step)), 0);
  const last = view.to - length * TICK_PX / 2 / room;
  for (let tick = Math.ceil(view.from / step) * step; tick < last; tick += step)
    add(ruler, "span", `${(tick / size).toFixed(digits)} ${unit}`).style.left =
      `${(tick - view.from) / length * room}px`;
}

function drawThread(thread, shown, room) {
  const length = view.to - view.from;
  add(element("timeline"), "h3", thread.label);
  const band = add(element("timeline"), "div", "", "boxes");
  for (const call of shown.reverse()) {
    const start = Math.max(call.start, view.from), end = Math.min(call.start + call.time, view.to);
    const box = addBox(band, room, { ...call, figure: duration(call.time),
      left: (start - view.from) / length, width: (end - start) / length,
      title: `${call.label}: ${duration(call.time)} at ${duration(call.start)}` });
    box.classList.toggle("chosen", call === view.call);
    box.onclick = () => showCall(call);
  }
  const levels = shown.reduce((most, call) => Math.max(most, call.depth + 1), 0);
  band.style.height = `${levels * ROW_HEIGHT}px`;
}

function drawTimeline() {
  element("timeline-section").hidden = !calls.length;
  if (!calls.length) return;
  const scrolled = element("timeline").scrollTop, room = emptied("timeline").clientWidth || 1;
  const chosen = view.thread ? [view.thread] : threads, shown = threads.map(() => []);
  const slotTime = (view.to - view.from) * NARROWEST_CALL_PX / room, takenSlots = new Set();
  for (const call of calls) {
    if (call.start >= view.to || call.start + call.time <= view.from) continue;
    // Of the narrow calls that would be drawn over each other, the longest stands for all.
    const slot = `${call.thread.index}-${call.depth}-${Math.floor(call.start / slotTime)}`;
    if (call.time >= slotTime || call === view.call || !takenSlots.has(slot))
      shown[call.thread.index].push(call);
    takenSlots.add(slot);
  }
  drawRuler(room);
  for (const thread of chosen) drawThread(thread, shown[thread.index], room);
  element("timeline").scrollTop = scrolled;
  const dropped = Math.max(...chosen.map(thread => thread.longestDropped));
  element("timeline-note").textContent = [
    data.removed && "The times of single calls include the overhead of tracing.",
    dropped && `Calls of up to ${duration(dropped)} may be left out.`,
    data.omittedThreads && `${count(data.omittedThreads)} less busy threads are left out.`,
  ].filter(Boolean).join(" ");
  element("whole-run").disabled = view.from === runStart && view.to === runEnd;
}

const hasWaiting = functions.some(func => func.isWaiting);
const COLUMNS = [
  { key: "total", title: "Total", format: duration },
  { key: "total", title: "%", format: share, className: "share" },
  { key: "self", title: "Self", format: duration },
  { key: "self", title: "%", format: share, className: "share" },
  hasWaiting && !data.base && { key: "onCpu", title: "On CPU", format: duration },
  { key: "calls", title: data.ofSamples ? "Samples" : "Calls", format: count },
  ...data.base ? [
    { key: "totalChange", title: "Total change", format: signed(duration), isChange: true },
    { key: "selfChange", title: "Self change", format: signed(duration), isChange: true },
    { key: "callsChange", title: `More ${CALLS}`, format: signed(count), isChange: true },
  ] : data.ofSamples ? [] : [
    { key: "mean", title: "Mean", format: duration },
    { key: "longest", title: "Longest", format: duration },
  ],
  { key: "name", title: "Function", format: String, className: "name" },
  functions.some(func => func.source) &&
    { key: "source", title: "Source", format: endOfPath, className: "source" },
].filter(Boolean);

function drawFunctions() {
  const { profile } = view;
  const columns = COLUMNS.filter(column => !column.isChange || profile === wholeProfile);
  const sort = columns.some(column => column.key === view.sort) ? view.sort : "total";
  const sign = (sort === "name" || sort === "source") === view.isReversed ? -1 : 1;
  const rows = profile.rows.filter(row => !view.search || matches.has(row.func))
    .sort((one, other) => sign * ((one[sort] > other[sort]) - (one[sort] < other[sort])));
  const headings = emptied("headings"), body = emptied("rows");
  for (const { key, title, className } of columns) {
    const heading = add(headings, "th", "", className);
    add(heading, "button", title);
    if (key === sort && className !== "share")
      heading.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
    heading.onclick = () => update({ sort: key, isReversed: key === sort && !view.isReversed });
  }
  for (const row of rows.slice(0, MOST_ROWS)) {
    const line = add(body, "tr", "", row.func === view.func ? "chosen" : "");
    for (const { key, format, className, isChange } of columns) {
      const cell = add(line, "td", format(row[key]), className);
      if (isChange) cell.className = row[key] > 0 ? "worse" : "better";
      if (key === "name" && row.func.isWaiting) cell.classList.add("waiting");
      if (key === "source") cell.title = row.source || "";
    }
    if (row.func.id) line.onclick = () => showFunction(row.func);
  }
  element("more").textContent = [
    rows.length > MOST_ROWS && `Sort or search to see ${count(rows.length - MOST_ROWS)} more.`,
    profile.omitted && `${count(profile.omitted)} that took less time are left out.`,
  ].filter(Boolean).join(" ");
}

// Each item is the texts of its cells, of which the last is a name, and what a click does.
function addList(id, title, headings, items) {
  if (!items.length) return;
  add(element("details"), "h3", title);
  const table = add(element("details"), "table"), head = add(add(table, "thead"), "tr");
  const body = add(table, "tbody"), classOf = index => index === headings.length - 1 ? "name" : "";
  body.id = id;
  headings.forEach((heading, index) => add(head, "th", heading, classOf(index)));
  for (const [cells, onclick] of items.slice(0, MOST_LISTED)) {
    const line = Object.assign(add(body, "tr"), { onclick });
    cells.forEach((cell, index) => add(line, "td", cell, classOf(index)));
  }
  if (items.length > MOST_LISTED)
    add(element("details"), "p", `and ${count(items.length - MOST_LISTED)} more`, "note");
}

// Adds up nodes by the key that `keyFor` gives them, if any. Under recursion, time counts once.
function sumNodes(keyFor) {
  const sums = new Map();
  for (const node of view.profile.nodes.slice(1)) {
    const key = keyFor(node);
    if (!key) continue;
    if (!sums.has(key)) sums.set(key, { key, total: 0, calls: 0, end: 0 });
    const sum = sums.get(key);
    sum.calls += node.calls;
    if (node.index >= sum.end) Object.assign(sum, { total: sum.total + node.total, end: node.end });
  }
  return [...sums.values()].sort((one, other) => other.total - one.total);
}

function addNeighbours(id, title, whole, keyFor) {
  addList(id, title, ["Time", "%", data.ofSamples ? "Samples" : "Calls", "Function"],
    sumNodes(keyFor).map(sum => [
      [duration(sum.total), percent(sum.total, whole), count(sum.calls), sum.key.name],
      () => showFunction(sum.key)]));
}

// Without a chosen function: a few calls of each function that has others to compare them with.
function slowestCalls() {
  const inThread = calls.filter(call => !view.thread || call.thread === view.thread);
  if (view.func) return inThread.filter(call => call.func === view.func).slice(0, MOST_LISTED);
  const found = inThread.filter(call => !view.search || matches.has(call.func)), listed = new Map();
  const repeated = found.filter(({ func }) =>
    !func.isWaiting && wholeProfile.rows[func.id - 1].calls > 1);
  const isAmongFirst = ({ func }) =>
    listed.set(func, (listed.get(func) || 0) + 1).get(func) <= MOST_OF_ONE_FUNCTION;
  return (repeated.length ? repeated : found).filter(isAmongFirst).slice(0, MOST_LISTED);
}

function drawDetails() {
  const { func } = view, header = add(emptied("details"), "header");
  add(header, "h2", func ? func.name : "All functions");
  add(header, "span", func ? func.source : "Click one to see its callers and callees.", "note");
  if (func) {
    const row = view.profile.rows.find(each => each.func === func), whole = row ? row.total : 0;
    add(header, "button", "Close").onclick = () => update({ func: undefined, call: undefined });
    if (!row) add(element("details"), "p", "This thread has no call of it.", "note");
    addNeighbours("callers", "Callers", whole,
                  node => node.func === func && node.parent.depth && node.parent.func);
    addNeighbours("callees", "Callees", whole, node => node.parent.func === func && node.func);
  }
  const lines = view.profile === wholeProfile ? data.lines : [];
  addList("lines", "Sampled lines", ["Self", "Total", "Line"],
    lines.filter(([, id, self]) => func ? id === func.id : self).map(([name, id, self, total]) =>
      [[share(self), share(total), func || !id ? name : `${name}  ${functions[id].name}`],
       () => id && showFunction(functions[id])]));
  const namesThread = threads.length > 1 && !view.thread;
  addList("slowest", "Slowest calls", ["Time", "Start", ...namesThread ? ["Thread"] : [], "Call"],
    slowestCalls().map(call => [
      [duration(call.time), duration(call.start), ...namesThread ? [call.thread.label] : [],
       call.label],
      () => showCall(call)]));
}

function matcherOf(text) {
  try {
    const pattern = new RegExp(text, "i");
    return name => name.includes(text) || pattern.test(name);
  } catch (mistake) {
    return name => name.includes(text);
  }
}

function findMatches() {
  const fits = matcherOf(view.search);
  const found = view.profile.rows.filter(row => view.search && fits(row.name));
  matches = new Set(found.map(row => row.func));
  const [sum = { total: 0 }] = sumNodes(node => matches.has(node.func));
  element("matched").textContent =
    view.search && `${matches.size} found, ${share(sum.total)} of the time`;
}

function draw() {
  element("thread").value = view.thread ? view.thread.index : "";
  findMatches();
  drawFlame();
  drawTimeline();
  drawFunctions();
  drawDetails();
}

function drawFacts() {
  document.title = element("title").textContent = functions[0].name;
  element("about").textContent = [
    data.command, data.date, data.base && `compared with ${data.base}`,
    data.ofSamples && "sampled CPU time", data.isFiltered && "only what the filters selected",
    data.removed && `${duration(data.removed)} of tracing overhead is taken out of the sums`,
  ].filter(Boolean).join(" \u00b7 ");
  element("missing").textContent = [
    data.state !== "complete" && `The recording is ${data.state}: some calls are missing.`,
    data.lost && `Lost events: ${count(data.lost)}`,
    data.leftOut && `Functions that could not be traced: ${count(data.leftOut)}`,
    ...data.gaps, data.coverage, data.pairing].filter(Boolean).join("\n");
  element("status").textContent = "Click a box to zoom to it. The URL keeps the view.";
  add(element("thread"), "option", "All threads").value = "";
  for (const { label, index } of threads) add(element("thread"), "option", label).value = index;
  element("thread").hidden = threads.length < 2;
}

// What the user does

function showFunction(func) {
  const [root] = view.profile.nodes;
  const wider = (widest, node) => widest === root || node.total > widest.total ? node : widest;
  const zoomed = view.profile.nodes.filter(node => node.func === func).reduce(wider, root);
  update({ func, zoomed });
  scrollFlame();
  element("frame").scrollIntoView({ block: "nearest" });
}

function scrollFlame() {
  element("frame").scrollTop = (view.zoomed.depth - CALLERS_IN_SIGHT) * ROW_HEIGHT;
}

function scrollTimeline() {
  const timeline = element("timeline"), box = timeline.querySelector(".chosen");
  if (box) timeline.scrollTop += box.getBoundingClientRect().top -
    timeline.getBoundingClientRect().top - CALLERS_IN_SIGHT * ROW_HEIGHT;
}

function windowOf(start, length) {
  const size = Math.round(Math.min(Math.max(length, 100), runEnd - runStart));
  const from = Math.round(Math.min(Math.max(start, runStart), runEnd - size));
  return { from, to: from + size };
}

function showCall(call) {
  update({ call, func: call.func, ...windowOf(call.start - call.time / 8, call.time * 1.25) });
  scrollTimeline();
  element("timeline").scrollIntoView({ block: "nearest" });
}

// The moment at `pivot`, a share of the width, stays where it is.
function moveWindow(factor, pivot, shift) {
  const length = view.to - view.from;
  update(windowOf(view.from + length * (pivot * (1 - factor) + shift), length * factor), true);
}

function chooseThread() {
  const thread = threads[element("thread").value], profile = profileOf(thread);
  update({ thread, profile, zoomed: profile.nodes[0] });
}

function restore() {
  readUrl();
  draw();
  scrollFlame();
  scrollTimeline();
}

const resetZoom = () => update({ zoomed: view.profile.nodes[0] });
element("thread").onchange = chooseThread;
element("search").oninput = () => update({ search: element("search").value }, true);
element("reset").onclick = resetZoom;
element("zoom-in").onclick = () => moveWindow(0.5, 0.5, 0);
element("zoom-out").onclick = () => moveWindow(2, 0.5, 0);
element("earlier").onclick = () => moveWindow(1, 0, -0.25);
element("later").onclick = () => moveWindow(1, 0, 0.25);
element("whole-run").onclick = () => update({ from: runStart, to: runEnd });
element("timeline").onwheel = event => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  const { left, width } = element("timeline").getBoundingClientRect();
  moveWindow(event.deltaY < 0 ? 0.8 : 1.25, (event.clientX - left) / width, 0);
};
document.onkeydown = event => { if (event.key === "Escape") resetZoom(); };
window.onresize = draw;
window.onhashchange = restore;
drawFacts();
restore();
