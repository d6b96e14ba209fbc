// On a phone a figure shrinks to fit. A tap shows it at full size, to be scrolled sideways.
document.addEventListener("click", ({ target }) => {
  if (target.matches(".cell_output > img")) target.parentElement.classList.toggle("enlarged");
});
