// A visitor who came from the table returns to it as they had sorted it.
const back = document.getElementById("back");
if (document.referrer.split("?")[0] === back.href) back.href = document.referrer;
