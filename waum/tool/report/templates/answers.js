// Keeps the expert's answers in the browser, and saves them as a file.
//
// An answer is stored under "waum/<folder>/<list>/<task>", where the list is "review" or the name of
// a sample. It holds its label, the round of the page that it was given on, and whether it was saved.
// Storage is the only record, so every tab shows the same answers.
// The page defines FOLDER, ROUND and CLASSES. TODAYS_CLASS and TODAYS_TASK map former names to today's.

// A browser may refuse its storage to a page. Then answers last only while the page is open.
const unstored = {};

function stored() {
  try { return { ...localStorage, ...unstored }; } catch { return unstored; }
}

function store(key, value) {
  try { localStorage.setItem(key, value); } catch { unstored[key] = value; }
}

// What is stored under the keys that start with `prefix`, as pairs of the key's end and its value.
function storedUnder(prefix) {
  const entries = Object.entries(stored()).filter(([key]) => key.startsWith(prefix));
  return entries.map(([key, value]) => [key.slice(prefix.length), value]);
}

const todays = label => TODAYS_CLASS.get(label) ?? label;
const plain = cell => cell.replace(/^'/, "");  // without the apostrophe that guards it in a spreadsheet

class List {
  constructor(section) {
    this.section = section;
    this.prefix = `waum/${FOLDER}/${section.dataset.name}/`;
    this.fileKey = `waum/${FOLDER}/file/${section.dataset.name}/${ROUND}`;
    this.cards = new Map([...section.querySelectorAll(".choices")].map(card => [card.dataset.task, card]));
    this.used = new Map();
    for (const [task, label, round] of JSON.parse(section.dataset.used)) {
      this.used.set(task, { label: todays(label), round });
    }

    for (const [task, card] of this.cards) {
      card.oninput = ({ target }) => this.choose(task, target.value);
      card.onclick = ({ target }) => {
        if (!target.matches("button")) return;
        this.choose(task, target.getAttribute("aria-pressed") === "true" ? "" : target.value);
      };
    }
    section.querySelector(".save button").onclick = () => this.save();
    section.querySelector(".clear").onclick = () => this.clear();
  }

  // The answers that no run has used yet, by task.
  answers() {
    const answers = new Map();
    // Release 0364754 stored bare labels, and its samples shared their keys.
    const { released, name } = this.section.dataset;
    for (const [key, label] of released ? storedUnder(released) : []) {
      const task = TODAYS_TASK.get(key) ?? key;
      if (name === "review" || this.cards.has(task)) answers.set(task, { label, round: 0, saved: true });
    }
    for (const [task, value] of storedUnder(this.prefix)) answers.set(task, JSON.parse(value));
    for (const [task, answer] of answers) {
      answer.label = todays(answer.label);
      if (!answer.label || this.wasUsed(task, answer)) answers.delete(task);
    }
    return answers;
  }

  // An answer ends when a later round reads a label for its task. The exception is another label
  // that was never saved: that is a correction, which no file holds.
  wasUsed(task, answer) {
    const read = this.used.get(task);
    if (!read || read.round <= answer.round) return false;
    return answer.saved || answer.label === read.label;
  }

  put(task, label, saved = false, round = ROUND) {
    store(this.prefix + task, JSON.stringify({ label, round, saved }));
  }

  choose(task, label) {
    this.put(task, label);
    show();
  }

  // The file that was last saved from this round's page, if it has answers: its name and content.
  savedFile() {
    return JSON.parse(stored()[this.fileKey] ?? "null");
  }

  // A row for each card, in order, and then for the other answers.
  content(answers) {
    const quote = cell => `"${cell.replaceAll('"', '""')}"`;
    const tasks = [...new Set([...this.cards.keys(), ...[...answers.keys()].sort()])];
    const rows = tasks.map(task => `${quote(task)},${quote(answers.get(task)?.label ?? "")}\n`);
    return "\ufefftask,true_label\n" + rows.join("");
  }

  // The name holds the time. Otherwise the browser would rename a second file, and the command
  // would read the first.
  save() {
    const answers = this.answers();
    const time = new Date().toLocaleString("sv").replaceAll(":", "").replace(" ", "-");
    const file = { name: `${this.section.dataset.file}-${time}.csv`, content: this.content(answers) };
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([file.content], { type: "text/csv" }));
    link.download = file.name;
    link.click();
    // Another tab may show a later round than this one.
    for (const [task, { label, round }] of answers) this.put(task, label, true, Math.max(round, ROUND));
    store(this.fileKey, JSON.stringify(answers.size ? file : null));
    show();
  }

  clear() {
    const answers = this.answers();
    const undo = this.section.querySelector(".undo");
    for (const task of answers.keys()) this.put(task, "");
    undo.hidden = false;
    undo.onclick = () => {
      const since = this.answers();
      for (const [task, { label }] of answers) if (!since.has(task)) this.put(task, label);
      undo.hidden = true;
      show();
    };
    show();
  }

  // Draw the stored answers, and return whether they differ from the saved file.
  show() {
    const answers = this.answers();
    for (const [task, card] of this.cards) {
      const label = answers.get(task)?.label ?? "";
      for (const choice of card.children) {
        if (choice.matches("button")) {
          choice.setAttribute("aria-pressed", choice.value === label);
        } else {
          if (choice.value !== label) choice.value = label;
          choice.setAttribute("aria-invalid", label !== "" && !CLASSES.has(label));
        }
      }
    }

    const isOnCard = ([task, { label }]) =>
      this.cards.has(task) && (CLASSES.has(label) || this.cards.get(task).querySelector("input"));
    const others = [...answers].filter(answer => !isOnCard(answer));
    this.section.querySelector(".others").hidden = others.length === 0;
    this.section.querySelector(".others ul").replaceChildren(...others.map(other => this.item(...other)));

    const file = this.savedFile();
    const isBehind = file ? file.content !== this.content(answers) : answers.size > 0;
    let status = `${answers.size - others.length} of ${this.cards.size} answered`;
    if (others.length) status += `, and ${others.length} more`;
    status += isBehind ? ". Not saved yet." : file ? ". Saved." : ".";
    if (Object.keys(unstored).length) status += " Save before you leave this page.";
    this.section.querySelector("output").value = status;
    this.section.querySelector(".clear").disabled = answers.size === 0;
    return isBehind;
  }

  // An answer that no card shows, with a button to remove it.
  item(task, { label }) {
    let text = `Task ${plain(task)}: ${plain(label)}`;
    if (!CLASSES.has(label)) text += ", which is not a class";
    else if (this.used.has(task)) text += `, in place of your earlier ${plain(this.used.get(task).label)}`;
    const remove = document.createElement("button");
    remove.textContent = "Remove";
    remove.onclick = () => this.choose(task, "");
    const item = document.createElement("li");
    item.append(`${text} `, remove);
    return item;
  }
}

const lists = [];

// Draw every list, and make the next command name the files that were saved.
function show() {
  const isBehind = lists.map(list => list.show()).includes(true);
  const saved = lists.filter(list => list.savedFile());
  const flags = saved.map(list => `${list.section.dataset.flag} ~/Downloads/${list.savedFile().name}`);
  const inCommand = document.querySelector("[data-typed]");
  inCommand.textContent = flags.join(" ") || inCommand.dataset.typed;
  document.querySelector("[data-when=unsaved]").hidden = saved.length > 0;
  document.querySelector("[data-when=saved]").hidden = saved.length === 0;
  document.querySelector("[data-when=behind]").hidden = !isBehind;
}

async function copyCommand({ target: button }) {
  const command = button.previousElementSibling;
  getSelection().selectAllChildren(command);
  await navigator.clipboard.writeText(command.textContent);
  button.textContent = "Copied";
  setTimeout(() => { button.textContent = "Copy"; }, 2000);
}

// If a local page reads its storage very early, Chromium now and then gives it an empty one, and
// forgets what it writes there. Waiting for the browser to reply to any request prevents that.
const browserIsReady = navigator.locks?.query();
const pageIsRead = new Promise(resolve => addEventListener("DOMContentLoaded", resolve));

Promise.allSettled([browserIsReady, pageIsRead]).then(() => {
  for (const section of document.querySelectorAll("section[data-file]")) lists.push(new List(section));
  for (const button of document.querySelectorAll(".command button")) button.onclick = copyCommand;
  addEventListener("storage", show);  // another tab gave an answer
  addEventListener("focus", show);
  show();
});
