// The open question, or why there is none.

import { address, call } from "./api.js";
import { choices, REFUSALS } from "./choices.js";
import { byId, count, loadedImage } from "./dom.js";
import { announce, attempt } from "./notices.js";
import { askAbout, closeUpOf } from "./pointing.js";
import { Stage } from "./stage.js";

const BRIEF_MS = 700; // A gap this short between two questions is not worth a waiting screen.
const RETRY_MS = 300;
let state, shownKey, waitingTimer, retryTimer;

const names = () => state.task.objects.map(({ name }) => name);
const stage = new Stage((place, mark) => askAbout(stage, place, mark?.guess, names()));
byId("question-stage").append(stage.element);
byId("ask-more").onclick = () => attempt(() => call("PUT", "task", { task: state.task.text }));

export async function showQuestion(next) {
  state = next;
  const { question } = state;
  clearTimeout(retryTimer);
  if (stage.isFrozen) return retry();
  if (!question) return showWaitingSoon();
  clearTimeout(waitingTimer);
  waitingTimer = undefined;
  const key = JSON.stringify([question.id, names()]);
  if (key === shownKey) return;
  shownKey = key;
  byId("question-choices").inert = true;
  try {
    const [scene, closeUp] = await Promise.all([
      loadedImage(address(`pictures/${question.picture}`), "The scene, with the object outlined"),
      loadedImage(closeUpOf(question.picture, question.box), "A close-up of the outlined object"),
    ]);
    if (key === shownKey) ask(question, scene, closeUp);
  } catch {
    shownKey = undefined;
    retry();
  }
}

function retry() {
  retryTimer = setTimeout(() => showQuestion(state), RETRY_MS);
}

function ask(question, scene, closeUp) {
  const { id, box, guess, others, kind } = question;
  const marks = others.map(({ number, box }) => ({ box, style: "other", label: `${number}`, spoken: `Object ${number}` }));
  stage.show(scene, question, [...marks, { box, guess, style: "subject", spoken: "The outlined object" }]);
  byId("close-up").replaceWith(Object.assign(closeUp, { id: "close-up", className: "close-up" }));
  byId("asking").classList.toggle("whole", state.task.whole_frame);
  byId("question-number").textContent = `Question ${question.number} of at most ${question.budget}`;
  byId("question-text").textContent = question.text;

  const send = (answer) => attempt(async () => announce(await call("POST", "answer", { question: id, answer })));
  const skip = ["Skip", "s"];
  const options =
    kind === "object"
      ? choices({ names: names(), yes: { name: guess, line: "y" }, extras: [...REFUSALS, skip], send })
      : choices({ names: [], extras: [skip], send, placeholder: `Its ${kind}` });
  byId("question-choices").replaceChildren(options);
  byId("question-choices").inert = false;
  byId("asking").hidden = false;
  byId("waiting").hidden = true;
  if (byId("question").offsetParent) scrollTo(0, 0);
}

function showWaitingSoon() {
  shownKey = undefined;
  byId("question-choices").inert = true;
  if (byId("asking").hidden) showWaiting();
  else waitingTimer ??= setTimeout(showWaiting, BRIEF_MS);
}

function showWaiting() {
  waitingTimer = undefined;
  const { status, work, source, has_console: hasConsole } = state;
  const [title, text] = whyWaiting();
  byId("waiting-title").textContent = title;
  byId("waiting-text").textContent = text;
  const progress = byId("waiting-progress");
  progress.hidden = status !== "looking" || !work?.total;
  if (!progress.hidden) progress.value = work.done / work.total;
  byId("ask-more").hidden = status !== "finished" || hasConsole || source === "none";
  byId("asking").hidden = true;
  byId("waiting").hidden = false;
}

function whyWaiting() {
  const { status, problem, source, task, is_stalled: isStalled } = state;
  const known = task.objects.filter(({ level }) => level >= 2).length;
  const standing = `I know ${known} of ${count(task.objects.length, "object")}.`;
  if (problem) return ["The questions have stopped", problem];
  if (source === "none") return ["There is no camera", "You can still teach me from photos, under Objects."];
  if (status === "finished") return ["No more questions", `${standing} You can still point at things under View.`];
  if (isStalled) return ["The camera has stalled", "Check its cable. I will go on when it is back."];
  if (source === "camera") return ["Looking for something to ask", `${standing} Show me more, or point under View.`];
  return ["Looking through the pictures", "The questions come after that. You can already point under View."];
}
