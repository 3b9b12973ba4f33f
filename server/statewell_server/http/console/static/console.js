// Every page works without this. It keeps those that have a [data-live] part up to date, and adds the "/" key.
"use strict";

const REFRESH_MS = 5000;
const TIMEOUT_MS = 15000;

const liveParts = (page) => [...page.querySelectorAll("[data-live]")];
const ids = (page) => liveParts(page).map((part) => part.id).join();

function holdsSelection(part) {
  const selection = getSelection();
  return !selection.isCollapsed && part.contains(selection.anchorNode);
}

// Several rows may link to one place, so it is the first of those that gets the focus back.
function twinOf(element, part) {
  if (element.id) return document.getElementById(element.id);
  if (element.matches("summary")) return document.getElementById(element.parentElement.id)?.querySelector("summary");
  return [...part.querySelectorAll("a")].find((link) => link.href === element.href);
}

function replace(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement;
  const open = new Set([...part.querySelectorAll("details[open]")].map((details) => details.id));
  for (const details of fresh.querySelectorAll("details")) details.open = open.has(details.id);
  if (part.isEqualNode(fresh) || holdsSelection(part)) return;
  part.replaceWith(fresh);
  if (focused) twinOf(focused, fresh)?.focus({ preventScroll: true });
}

function warn(cause) {
  const note = document.getElementById("stale");
  if (cause && note.hidden) note.textContent = `${cause} This page is as it was at ${shownAt.toLocaleTimeString()}.`;
  note.hidden = !cause;
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (ids(page) === ids(document)) {
    for (const fresh of liveParts(page)) replace(document.getElementById(fresh.id), fresh);
    shownAt = new Date();
    warn("");
  } else if (response.status === 429 || response.status >= 500) {
    warn(`${page.querySelector("#trouble h1")?.textContent ?? "The server does not answer"}.`);
  } else {
    location.reload();
  }
}

async function keepFresh() {
  if (!document.hidden) await refresh().catch(() => warn("The server does not answer."));
  setTimeout(keepFresh, REFRESH_MS);
}

let shownAt = new Date();
if (ids(document)) setTimeout(keepFresh, REFRESH_MS);

// A notice is for once, and not for whoever is sent the address.
if (/&done=\w+$/.test(location.search)) history.replaceState(null, "", location.href.replace(/&done=\w+/, ""));

addEventListener("keydown", (event) => {
  const search = document.querySelector("[role=search] input:not([type=hidden])");
  if (event.key !== "/" || !search || event.ctrlKey || event.metaKey || event.target.matches("input, textarea")) return;
  event.preventDefault();
  search.select();
  search.focus();
});
