// The model comes as data, and every label enters the page as text. Whatever is missing is NaN.
"use strict";
const model = JSON.parse(document.getElementById("model").textContent);
const DAY = 86400000;
const isMissing = (value) => value === null || Number.isNaN(value);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const dot = (left, right) => sum(left.map((value, at) => value * right[at]));

// These give NaN if any part is missing.
const OF_KNOWN = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "^": (a, b) => a ** b,
  negative: (a) => -a,
  "=": (a, b) => +(a === b),
  "<>": (a, b) => +(a !== b),
  "<": (a, b) => +(a < b),
  "<=": (a, b) => +(a <= b),
  ">": (a, b) => +(a > b),
  ">=": (a, b) => +(a >= b),
  NOT: (a) => 1 - a,
  MIN: Math.min,
  MAX: Math.max,
  ABS: Math.abs,
  SQRT: Math.sqrt,
  LN: Math.log,
  LOG2: Math.log2,
  LOG10: Math.log10,
  EXP: Math.exp,
  ROUND: (a, digits) => (Math.sign(a) * Math.floor(+(Math.abs(a) * 10 ** digits).toFixed(8) + 0.5)) / 10 ** digits,
  DAYS: (a, b) => a - b,
  DATE: (year, month, day) => {
    const date = new Date(Date.UTC(year, month - 1, day));
    return date.getUTCFullYear() === year && date.getUTCMonth() + 1 === month && date.getUTCDate() === day
      ? date / DAY
      : NaN;
  },
  YEAR: (days) => new Date(days * DAY).getUTCFullYear(),
  MONTH: (days) => new Date(days * DAY).getUTCMonth() + 1,
  date_text: Math.floor,
};
const OF_ANY = {
  "is.na": (a) => +isMissing(a),
  IF: (test, yes, no) => (isMissing(test) ? NaN : test ? yes : no),
  AND: (...truths) => (truths.includes(0) ? 0 : Math.min(...truths)),
  OR: (...truths) => (truths.includes(1) ? 1 : Math.max(...truths)),
};

function evaluate(node, known) {
  if (!Array.isArray(node)) return node ?? NaN;
  const [operation, ...parts] = node;
  if (operation === "column") return known.get(parts[0]);
  if (operation === "recode") {
    const [value, pairs, keepOthers] = [evaluate(parts[0], known), new Map(parts[1]), parts[2]];
    return pairs.has(value) ? (pairs.get(value) ?? NaN) : keepOthers ? value : NaN;
  }
  const values = parts.map((part) => evaluate(part, known));
  if (operation in OF_ANY) return OF_ANY[operation](...values);
  const result = values.some(isMissing) ? NaN : OF_KNOWN[operation](...values);
  return Number.isFinite(result) ? result : NaN;
}

// A number as it is, or a level's position.
function encoded(variable, value) {
  if (!variable.levels.length) return typeof value === "number" ? value : NaN;
  const at = [variable.levels.indexOf(String(value)), variable.codes.indexOf(value)].find((each) => each >= 0);
  return at ?? NaN;
}

function part(variable, value, index) {
  if (variable.levels.length) return +(value === index + (index >= variable.reference));
  if (!index) return value / variable.per;
  const { knots } = variable;
  const [own, beforeLast, last] = [knots[index - 1], knots.at(-2), knots.at(-1)];
  const cube = (knot) => Math.max(value - knot, 0) ** 3;
  const share = (last - own) / (last - beforeLast);
  return (cube(own) - share * cube(beforeLast) + (share - 1) * cube(last)) / (last - knots[0]) ** 2 / variable.per;
}

function normal(z) {
  if (Math.abs(z) > 8) return +(z > 0);
  let [total, term] = [0, z];
  for (let odd = 3; total + term !== total; odd += 2) [total, term] = [total + term, (term * z * z) / odd];
  return 0.5 + (total * Math.exp((-z * z) / 2)) / Math.sqrt(2 * Math.PI);
}

const LINKS = { logit: (eta) => 1 / (1 + Math.exp(-eta)), probit: normal, cloglog: (eta) => -Math.expm1(-Math.exp(eta)) };
const risk = (eta) => sum(model.intercepts.map(([shift, weight]) => weight * LINKS[model.link](eta + shift)));
const percent = (p) => (p < 0.0005 ? "< 0.1%" : p > 0.9995 ? "> 99.9%" : `${(100 * p).toFixed(1)}%`);

// 1 / df for the design row `x`, as in Satterthwaite.degrees_of_freedom. It is 0 without cluster-robust errors.
function computeInverseDf(x) {
  if (!model.satterthwaite) return 0;
  const { whitening, quartic } = model.satterthwaite;
  const u = x.map((_, column) => dot(x, whitening.map((row) => row[column])));
  const products = u.flatMap((first, index) => u.slice(index).map((second) => first * second));
  return Math.min(Math.max(dot(products, quartic.map((row) => dot(row, products))) / dot(u, u) ** 2, 0), 1);
}

// The t quantile for the design row `x`, from the Chebyshev series of its logarithm.
function computeCriticalValue(x) {
  const angle = Math.acos(2 * computeInverseDf(x) - 1);
  return Math.exp(sum(model.critical_series.map((coefficient, degree) => coefficient * Math.cos(degree * angle))));
}

// What to say of one patient, whose answers are `known`.
function assess(known) {
  const empty = model.inputs.filter((input) => isMissing(known.get(input.name)));
  if (empty.length) return { answer: `Enter ${empty.map((input) => input.label).join(", ")} to see the risk.` };
  for (const [name, formula] of model.steps) known.set(name, evaluate(formula, known));
  const values = model.variables.map((variable) => encoded(variable, known.get(variable.name)));
  const lacking = model.variables.find((_, at) => isMissing(values[at]));
  if (lacking) return { answer: `The model has no risk for this value of ${lacking.title}. Check what was entered.` };
  const column = (term) => term.reduce((all, [at, index]) => all * part(model.variables[at], values[at], index), 1);
  const x = model.terms.map(column);
  if (model.empty_cells.some(([term, weights, size]) => Math.abs(column(term) - dot(x, weights)) > 1e-6 * size))
    return { answer: "No patient in the data had this combination, so the model gives no risk." };
  const eta = dot(x, model.estimates);
  const margin = computeCriticalValue(x) * Math.sqrt(dot(x, model.covariance.map((row) => dot(row, x))));
  const [low, high] = [risk(eta - margin), risk(eta + margin)];
  const beyond = model.ranges.filter(([name, low, high]) => known.get(name) < low || known.get(name) > high);
  const cautions = [...new Set(beyond.map((range) => range[3]))];
  return {
    risk: risk(eta),
    low,
    high,
    answer: `The risk of ${model.event} is ${percent(risk(eta))} (${model.level} CI ${percent(low)} to ${percent(high)}).`,
    caution: cautions.length ? `${cautions.join(" ")} The risk may be far off.` : "",
  };
}

function field(input) {
  const [label, box] = [document.createElement("label"), document.createElement(input.levels.length ? "select" : "input")];
  if (input.levels.length) box.append(new Option("", ""), ...input.levels.map((level) => new Option(level, level)));
  else Object.assign(box, { type: input.is_date ? "date" : "number", step: "any" });
  label.append(Object.assign(document.createElement("span"), { textContent: input.label }), box);
  document.querySelector("form").append(label);
  return () => (input.levels.length ? box.value || NaN : box.valueAsNumber / (input.is_date ? DAY : 1));
}

const readers = model.inputs.map(field);
function show() {
  const said = assess(new Map(model.inputs.map((input, at) => [input.name, readers[at]()])));
  const answer = Object.assign(document.getElementById("answer"), { textContent: said.answer });
  for (const key of ["risk", "low", "high"]) answer.dataset[key] = said[key] ?? "";
  document.getElementById("caution").textContent = said.caution ?? "";
}
document.title = document.querySelector("h1").textContent = `Risk of ${model.event}`;
document.getElementById("origin").textContent = model.origin;
document.querySelector("form").addEventListener("input", show);
document.querySelector("form").addEventListener("submit", (event) => event.preventDefault());
show();
