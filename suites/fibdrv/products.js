import { limbsDiffer } from './difference.js';
import { judgeLines, planned } from './plan.js';

const pairsOfPatterns = 12;
const multipliers = ['schoolbook', 'karatsuba', 'ssa', 'auto'];

function judge({ word, named }, [patterns, a, b, ...results]) {
  const [an, bn] = [a.length / 16, b.length / 16];
  const [wantedAn, wantedBn] = word.split('x').map(Number);
  if (an !== wantedAn || bn !== (patterns.endsWith('*same') ? wantedAn : wantedBn)) {
    return `the client was to multiply ${word} limbs, but multiplied ${an}x${bn}`;
  }
  const products = Object.fromEntries(results.map((result) => result.split('=')));
  const truth = BigInt(`0x${a}`) * BigInt(`0x${b}`);
  const faults = multipliers.flatMap((name) => {
    const product = products[name] === 'agrees' ? products.schoolbook : products[name];
    const difference = limbsDiffer(product ?? '', truth, an + bn);
    return difference ? [{ name, difference }] : [];
  });
  if (faults.length === 0) return undefined;
  const names = faults.map((fault) => fault.name).join(', ');
  return `${patterns} of ${an}x${bn} limbs is wrong by ${names}, with ${named}: ${faults[0].difference}`;
}

/** Judges `fib multiply $plan`. */
export default function products(output, { vars }) {
  const cases = planned(vars.plan).flatMap((argument) => Array(pairsOfPatterns).fill(argument));
  return judgeLines(output, cases, judge);
}
