// Draws the timeline of report.html from the data that page.py embeds.
// Names reach the page only through textContent and fillText, so they stay text.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const [fit, reset, tip] = ["fit", "reset", "tip"].map((id) => document.getElementById(id));
const LEFT = 56, RIGHT = 8, CURVE = 56, GAP = 12, AXIS = 22, FEW_LAUNCHES = 40;
const longest = Math.max(...data.runs.map((run) => run.cycles));
const grouped = (number) => number.toLocaleString("en-US", { maximumFractionDigits: 1 });
const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);
const most = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
// Steps of the golden angle keep neighbouring launches apart, however many there are.
const HUES = Array.from({ length: 34 }, (_, i) => `hsl(${(215 + 137.5 * i) % 360} 58% 62%)`);
const KINDS = ["ordered", "detached", "tail"]; // spec.nesting.Spawn
const PHASES = ["early", "held", "squashed"]; // speculation.py
let view = [0, 1]; // the part of the time axis that is shown

class Chart {
  constructor(run, index) {
    this.run = run;
    this.colour = `--s${index % 5}`;
    this.origins = (run.origins ?? []).map(
      ([launch, kind, depth, asker, taken, first]) => ({ launch, kind, depth, asker, taken, first }));
    this.pointed = -1;
    this.since = run.bars?.start.slice(); // a squashed block had its room before its bar
    for (const [i, , from] of run.spans ?? []) this.since[i] = Math.min(this.since[i], from);
    // Every run gets the same rows and the same scale, so that they can be compared.
    this.sms = most(data.runs.map((r) => (r.bars ? most(r.bars.sm) + 1 : data.sms)));
    this.lanes = most(data.runs.map((r) => (r.bars ? most(r.bars.lane) + 1 : 1)));
    this.peak = Math.max(1, Math.ceil(most(data.runs.map((r) => most(r.running))) / 100));
    this.smHeight = Math.max(2, Math.min(22 * this.lanes, Math.floor((run.bars ? 400 : 260) / this.sms)));
    this.top = CURVE + GAP;
    this.bottom = this.top + this.sms * this.smHeight;

    const title = document.createElement("h3"), note = document.createElement("span");
    const work = run.running.reduce(
      (sum, count, bin) => sum + count * Math.min(run.binCycles, run.cycles - bin * run.binCycles), 0);
    note.className = "note";
    note.textContent = `${grouped(run.cycles)} cycles; on average ${grouped(work / 100 / run.cycles)}`
      + ` of ${grouped(data.sms * data.blocksPerSm)} slots busy`
      + (run.heat ? `; drawn in periods of ${grouped(run.binCycles)} cycles` : "");
    title.append(`${run.name} `, note);
    this.canvas = document.createElement("canvas");
    this.canvas.style.height = `${this.bottom + AXIS}px`;
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", `Timeline of ${title.textContent}`);
    document.getElementById("timeline").append(title, this.canvas);
    this.listen();
  }

  get span() { return fit.checked ? this.run.cycles : longest; }
  cycleAt(x) { return this.from + (x - LEFT) / this.scale; }
  xOf(cycle) { return LEFT + (cycle - this.from) * this.scale; }

  draw() {
    const ratio = devicePixelRatio, pen = this.canvas.getContext("2d");
    this.width = this.canvas.clientWidth - LEFT - RIGHT;
    this.from = view[0] * this.span;
    this.scale = this.width / ((view[1] - view[0]) * this.span);
    this.canvas.width = this.canvas.clientWidth * ratio;
    this.canvas.height = this.canvas.clientHeight * ratio;
    pen.scale(ratio, ratio);
    pen.font = "11px system-ui, sans-serif";
    pen.textBaseline = "middle";
    this.drawAxes(pen);
    pen.beginPath();
    pen.rect(LEFT, 0, this.width, this.bottom);
    pen.clip();
    pen.textAlign = "left";
    pen.fillStyle = themed(this.colour);
    this.eachBin(this.run.running, (count, x, width) => {
      pen.fillRect(x, CURVE, width, -count / this.peak * (CURVE - 6));
    });
    // Stacked: each colour is painted as high as itself and those after it.
    ["squashed", "held", "waiting"].forEach((kind, at, kinds) => {
      if (!this.run[kind]) return;
      const sum = (_, bin) => kinds.slice(at).reduce((n, one) => n + (this.run[one]?.[bin] ?? 0), 0);
      pen.fillStyle = themed(`--${kind}`);
      this.eachBin(this.run[kind].map(sum), (count, x, width) => {
        pen.fillRect(x, CURVE, width, -count / this.peak * (CURVE - 6));
      });
    });
    if (this.run.bars) this.drawBars(pen); else this.drawHeat(pen);
    this.drawLaunches(pen);
  }

  // Bins start on whole pixels, so that neighbours neither overlap nor leave a seam.
  eachBin(hundredths, paint) {
    const { binCycles, cycles } = this.run;
    hundredths.forEach((count, bin) => {
      const x = Math.round(this.xOf(bin * binCycles));
      const width = Math.round(this.xOf(Math.min((bin + 1) * binCycles, cycles))) - x;
      if (count && width) paint(count / 100, x, width);
    });
  }

  drawAxes(pen) {
    const faint = themed("--faint"), line = themed("--line");
    const label = (text, x, y) => { pen.fillStyle = faint; pen.fillText(text, x, y); };
    const rule = (...box) => { pen.fillStyle = line; pen.fillRect(...box); };
    pen.textAlign = "right";
    label(grouped(this.peak), LEFT - 6, 7);
    label("running", LEFT - 6, CURVE / 2 + 3);
    label("0", LEFT - 6, CURVE - 2);
    label("cycles", LEFT - 12, this.bottom + 13);
    rule(LEFT, CURVE, this.width, 1);
    for (let sm = 0; sm < this.sms; sm += Math.ceil(14 / this.smHeight)) {
      label(`SM ${sm}`, LEFT - 6, this.top + (sm + 0.5) * this.smHeight);
      if (this.smHeight >= 14) rule(LEFT, this.top + (sm + 1) * this.smHeight - 1, this.width, 1);
    }
    const least = Math.max(1, 100 / this.scale), decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * [1, 2, 5, 10].find((factor) => decade * factor >= least);
    pen.textAlign = "center";
    for (let cycle = Math.ceil(this.from / step) * step; ; cycle += step) {
      const x = this.xOf(cycle);
      if (x > LEFT + this.width - 30) break;
      rule(Math.round(x), 0, 1, this.bottom + 4);
      if (!cycle || x > LEFT + 24) label(grouped(cycle), x, this.bottom + 13);
    }
  }

  get laneHeight() { return (this.smHeight - (this.smHeight >= 14 ? 2 : 0)) / this.lanes; }

  yOf(i) { return this.top + this.run.bars.sm[i] * this.smHeight + this.run.bars.lane[i] * this.laneHeight; }

  drawBars(pen) {
    const { launch, start, end, name } = this.run.bars, pitch = this.laneHeight;
    const height = pitch >= 5 ? pitch - 1 : Math.max(pitch, 0.5), labels = [];
    const paint = (i, from, to) => {
      const x = Math.max(this.xOf(from), LEFT - 1);
      const width = Math.min(this.xOf(to), LEFT + this.width + 1) - x;
      if (width >= 0) pen.fillRect(x, this.yOf(i), width > 4 ? width - 1 : Math.max(width, 0.6), height);
      return [x, width];
    };
    for (let i = 0; i < start.length; i++) {
      pen.fillStyle = HUES[launch[i] % HUES.length];
      const [x, width] = paint(i, start[i], end[i]);
      if (height >= 12 && width > 14 && pen.measureText(name[i]).width < width - 7) labels.push([i, x]);
    }
    pen.fillStyle = themed("--waiting");
    for (const wait of this.run.waits) paint(...wait);
    const colours = PHASES.map((phase) => themed(`--${phase}`));
    for (const [i, phase, from, to] of this.run.spans) {
      pen.fillStyle = colours[phase];
      paint(i, from, to);
    }
    pen.fillStyle = "#10141c";
    for (const [i, x] of labels) pen.fillText(name[i], x + 4, this.yOf(i) + height / 2 + 1);
  }

  // Lines from a request to its grid's first block: all of a few, or else the pointed block's.
  drawLaunches(pen) {
    const { bars } = this.run, middle = (i) => this.yOf(i) + this.laneHeight / 2;
    pen.strokeStyle = themed("--ink");
    for (const { launch, asker, taken, first } of this.origins) {
      const own = asker === this.pointed || launch === bars.launch[this.pointed];
      if (!own && this.origins.length > FEW_LAUNCHES) continue;
      pen.globalAlpha = own ? 0.8 : 0.25;
      pen.beginPath();
      pen.moveTo(this.xOf(taken), middle(asker));
      pen.lineTo(this.xOf(bars.start[first]), middle(first));
      pen.stroke();
    }
  }

  drawHeat(pen) {
    pen.fillStyle = themed(this.colour);
    const fullest = most(data.runs.flatMap((run) => (run.heat ?? []).map(most))) / 100;
    this.run.heat.forEach((row, sm) => this.eachBin(row, (count, x, width) => {
      pen.globalAlpha = 0.06 + 0.94 * count / fullest;
      pen.fillRect(x, this.top + sm * this.smHeight, width, this.smHeight - (this.smHeight >= 8));
    }));
  }

  // The block at a point, or -1.
  barAt(x, y) {
    const { bars } = this.run, cycle = this.cycleAt(x), sm = Math.floor((y - this.top) / this.smHeight);
    if (!bars || x < LEFT) return -1;
    const lane = Math.floor((y - this.top - sm * this.smHeight) / this.laneHeight);
    const slack = 2 / this.scale, lanes = Math.floor(1 / this.laneHeight);
    const near = (margin) => this.since.findIndex((start, j) => bars.sm[j] === sm
      && Math.abs(bars.lane[j] - lane) <= lanes && start - margin <= cycle && cycle < bars.end[j] + margin);
    const exact = near(0);
    return exact < 0 ? near(slack) : exact;
  }

  describe(x, y) {
    const { heat, running, binCycles, cycles } = this.run, cycle = this.cycleAt(x);
    if (this.pointed >= 0) return this.describeBar(this.pointed);
    if (x < LEFT || cycle >= cycles || y >= this.bottom) return "";
    const bin = Math.floor(cycle / binCycles), sm = Math.floor((y - this.top) / this.smHeight);
    const period = `cycles ${grouped(bin * binCycles)} to ${grouped(Math.min((bin + 1) * binCycles, cycles))}`;
    const idle = ["waiting", ...PHASES].filter((kind) => this.run[kind]?.[bin])
      .map((kind) => `, ${grouped(this.run[kind][bin] / 100)} ${kind}`).join("");
    if (sm < 0) return `${grouped(running[bin] / 100)} blocks running${idle}\n${period}`;
    return heat ? `${grouped(heat[sm][bin] / 100)} blocks on SM ${sm}\n${period}` : "";
  }

  describeBar(i) {
    const { name, launch, block, sm, start, end } = this.run.bars;
    const origin = this.origins.find((one) => one.launch === launch[i]);
    const children = this.origins.filter((one) => one.asker === i).length;
    const waited = this.run.waits.reduce((sum, [j, from, to]) => sum + (j === i ? to - from : 0), 0);
    return [
      name[i],
      `launch ${launch[i]}, block ${block[i]}, SM ${sm[i]}`,
      `cycles ${grouped(start[i])} to ${grouped(end[i])}`,
      origin && `${KINDS[origin.kind]} launch at depth ${origin.depth}, by block ${block[origin.asker]}`
        + ` of launch ${launch[origin.asker]} in cycle ${grouped(origin.taken)}`,
      children && `launched ${grouped(children)} ${children > 1 ? "grids" : "grid"}`,
      waited && `waited for ${grouped(waited)} cycles`,
      ...this.run.spans.filter(([j]) => j === i).map(
        ([, phase, from, to]) => `${PHASES[phase]} from ${grouped(from)} to ${grouped(to)}`),
    ].filter(Boolean).join("\n");
  }

  point(i) {
    if (i === this.pointed) return;
    this.pointed = i;
    if (this.origins.length) this.draw();
  }

  listen() {
    const canvas = this.canvas;
    const inside = (x) => Math.min(Math.max(x, LEFT), LEFT + this.width);
    let anchor = null;
    canvas.onpointerdown = (event) => {
      anchor = inside(event.offsetX);
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      this.point(anchor === null ? this.barAt(event.offsetX, event.offsetY) : -1);
      tip.textContent = anchor === null ? this.describe(event.offsetX, event.offsetY) : "";
      tip.hidden = !tip.textContent;
      tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
      tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
      if (anchor === null) return;
      this.draw();
      const pen = canvas.getContext("2d");
      pen.globalAlpha = 0.2;
      pen.fillStyle = themed("--ink");
      pen.fillRect(anchor, 0, inside(event.offsetX) - anchor, this.bottom);
    };
    canvas.onpointerup = (event) => {
      const ends = [anchor ?? 0, inside(event.offsetX)].sort((a, b) => a - b);
      const wide = anchor !== null && ends[1] - ends[0] > Math.max(4, this.scale);
      anchor = null;
      show(wide ? ends.map((x) => this.cycleAt(x) / this.span) : view);
    };
    canvas.onpointercancel = () => { anchor = null; show(view); };
    canvas.onpointerleave = () => { tip.hidden = true; this.point(-1); };
    canvas.ondblclick = () => show([0, 1]);
  }
}

function show(part) {
  view = part;
  reset.disabled = view[0] === 0 && view[1] === 1;
  charts.forEach((chart) => chart.draw());
}

const charts = data.runs.map((run, index) => new Chart(run, index));
if (charts.length) {
  fit.parentElement.hidden = charts.length < 2;
  // On one axis, a run that is many times faster would be a sliver.
  fit.checked = data.runs.some((run) => run.cycles < longest / 12);
  fit.onchange = reset.onclick = () => show([0, 1]);
  onresize = matchMedia("(prefers-color-scheme: dark)").onchange = () => show(view);
  show(view);
}
