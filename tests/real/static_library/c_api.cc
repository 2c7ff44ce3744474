// The JIT behind one C function, so that all of LLVM is private.
#include "jit/jit.h"

extern "C" int jit_twice(int number) {
  auto context = std::make_unique<llvm::LLVMContext>();
  auto module = std::make_unique<llvm::Module>("twice", *context);
  llvm::IRBuilder<> builder(*context);
  auto* type = llvm::FunctionType::get(builder.getInt32Ty(), {builder.getInt32Ty()}, false);
  auto* twice = llvm::Function::Create(type, llvm::Function::ExternalLinkage, "twice", *module);
  builder.SetInsertPoint(llvm::BasicBlock::Create(*context, "", twice));
  builder.CreateRet(builder.CreateAdd(twice->getArg(0), twice->getArg(0)));
  auto engine = jit::Start();
  llvm::cantFail(engine->addIRModule({std::move(module), std::move(context)}));
  return llvm::cantFail(engine->lookup("twice")).toPtr<int(int)>()(number);
}
