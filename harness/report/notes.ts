export { adviceLabel } from '../results/notes.js';
