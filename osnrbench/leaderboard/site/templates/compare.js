// Shows the two chosen entries, out of all that the page holds. The choice is kept in the address.
const differences = JSON.parse(document.getElementById("differences").textContent);
const menus = { first: document.getElementById("first"), second: document.getElementById("second") };
const nameOf = (side) => menus[side].selectedOptions[0].text;

function verdict() {
  const pair = differences[menus.first.value][menus.second.value];
  if (!pair) return "Choose two different entries.";
  const outcome = pair.better === "neither" ? "These two are a tie." : `${nameOf(pair.better)} is better.`;
  const difference = `The first's MAE less the second's is ${pair.difference} dB`;
  return `${outcome} ${difference} (95 % interval ${pair.interval}, p ${pair.p}).`;
}

function show() {
  for (const [side, menu] of Object.entries(menus)) {
    for (const element of document.querySelectorAll("[data-entry]")) {
      const isChosen = element.dataset.entry === menu.value;
      element.classList.toggle(side, isChosen);
      if (isChosen) element.parentNode.append(element); // the first's column, then the second's
    }
    document.getElementById(`${side}-name`).textContent = nameOf(side);
  }
  document.getElementById("verdict").textContent = verdict();
  history.replaceState(null, "", `?${new URLSearchParams({ first: menus.first.value, second: menus.second.value })}`);
}

const asked = new URLSearchParams(location.search);
menus.second.selectedIndex = 1;
for (const [side, menu] of Object.entries(menus)) {
  if (Object.hasOwn(differences, asked.get(side))) menu.value = asked.get(side);
  menu.addEventListener("change", show);
}
show();
