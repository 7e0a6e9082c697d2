# examples/matmul.py, as wsmodel.jit exports it for 4096 x 4096 x 4096 in BF16.
kind: program
version: 1
name: "kernel"
source: "examples/matmul.py"
arguments:
  - {"name": "a", "pointer": "bf16", "align": 16, "storage": 0, "elements": 16777216}
  - {"name": "b", "pointer": "bf16", "align": 16, "storage": 1, "elements": 16777216}
  - {"name": "c", "pointer": "bf16", "align": 16, "storage": 2, "elements": 16777216}
  - {"name": "M", "type": "i32", "value": 4096, "multiple": 16, "varies": true}
  - {"name": "N", "type": "i32", "value": 4096, "multiple": 16, "varies": true}
  - {"name": "K", "type": "i32", "value": 4096, "multiple": 16, "varies": true}
  - {"name": "stride_am", "type": "i32", "value": 4096, "multiple": 16, "varies": true}
  - {"name": "stride_ak", "type": "i32", "value": 1, "is_one": true}
  - {"name": "stride_bk", "type": "i32", "value": 4096, "multiple": 16, "varies": true}
  - {"name": "stride_bn", "type": "i32", "value": 1, "is_one": true}
  - {"name": "stride_cm", "type": "i32", "value": 4096, "multiple": 16, "varies": true}
  - {"name": "stride_cn", "type": "i32", "value": 1, "is_one": true}
knobs: ["BM", "BN", "BK"]
configs:
  - [128, 256, 64]
  - [256, 128, 64]
  - [128, 128, 64]
  - [128, 256, 128]
  - [128, 128, 128]
  - [64, 128, 64]
  - [64, 64, 128]
grid: ["(((M+(BM-1))/BM)*((N+(BN-1))/BN))", "1", "1"]
body: |
  %1:i64 = constant 0 @23
  %2:i64 = constant 0 @23
  %3:i64 = constant 0 @23
  %4:i32 = argument M @23
  %5:i32 = argument N @23
  %6:i32 = argument K @23
  %7:i32 = argument stride_am @23
  %8:i32 = argument stride_ak @23
  %9:i32 = argument stride_bk @23
  %10:i32 = argument stride_bn @23
  %11:i32 = argument stride_cm @23
  %12:i32 = argument stride_cn @23
  %13:i32 = program_id 0 @41 pid
  %14:i32 = constant (BN-1) @42
  %15:i32 = add %5 %14 @42
  %16:i32 = constant BN @42
  %17:i32 = div %15 %16 @42
  %18:i32 = constant 8 @42
  %19:i32 = mul %18 %17 @42 in_group
  %20:i32 = div %13 %19 @43
  %21:i32 = constant 8 @43
  %22:i32 = mul %20 %21 @43 first
  %23:i32 = constant (BM-1) @44
  %24:i32 = add %4 %23 @44
  %25:i32 = constant BM @44
  %26:i32 = div %24 %25 @44
  %27:i32 = sub %26 %22 @44
  %28:i32 = constant 8 @44
  %29:i32 = min %27 %28 @44 height
  %30:i32 = rem %13 %19 @45
  %31:i32 = rem %30 %29 @45
  %32:i32 = add %22 %31 @45
  %33:i32 = constant BM @45
  %34:i32 = mul %32 %33 @45
  %35:i32[BM] = iota @45
  %36:i32[BM] = add %34 %35 @45 rows
  %37:i32 = rem %13 %19 @46
  %38:i32 = div %37 %29 @46
  %39:i32 = constant BN @46
  %40:i32 = mul %38 %39 @46
  %41:i32[BN] = iota @46
  %42:i32[BN] = add %40 %41 @46 columns
  %43:i32[BK] = iota @47 ks
  %44:i32[BM] = rem %36 %4 @48
  %45:i32[BM] = mul %44 %7 @48
  %46:i64[BM] = convert %45 @48
  %47:i64[BM] = add %1 %46 @48
  %48:i32[BK] = mul %43 %8 @48
  %49:i64[BK] = convert %48 @48
  %50:i64[BM;BK] = view %47 0 @48
  %51:i64[BM;BK] = view %49 1 @48
  %52:i64[BM;BK] = add %50 %51 @48
  %53:i32[BK] = mul %43 %9 @49
  %54:i64[BK] = convert %53 @49
  %55:i64[BK] = add %2 %54 @49
  %56:i32[BN] = rem %42 %5 @49
  %57:i32[BN] = mul %56 %10 @49
  %58:i64[BN] = convert %57 @49
  %59:i64[BK;BN] = view %55 0 @49
  %60:i64[BK;BN] = view %58 1 @49
  %61:i64[BK;BN] = add %59 %60 @49
  %62:fp32 = constant 0.0 @50
  %63:fp32[BM;BN] = view %62 @50 acc
  %64:i32 = constant (BK-1) @51
  %65:i32 = add %6 %64 @51
  %66:i32 = constant BK @51
  %67:i32 = div %65 %66 @51
  %68:i32 = constant 0 @51
  %69:i32 = constant 1 @51
  %70:i32 %71:i64 %72:i64[BM;BK] %73:i64 %74:i64[BK;BN] %75:fp32[BM;BN] = for %68 %67 %69 %1 %52 %2 %61 %63 @51
  %76:i32 = constant BK @52
  %77:i32 = mul %70 %76 @52
  %78:i32 = sub %6 %77 @52
  %79:i1[BK] = lt %43 %78 @52
  %80:bf16 = constant 0.0 @52
  %81:i64[BM;BK] = add %72 %71 @52
  %82:i1[BM;BK] = view %79 1 @52
  %83:bf16[BM;BK] = load a %81 %82 %80 @52 x
  %84:i32 = constant BK @53
  %85:i32 = mul %70 %84 @53
  %86:i32 = sub %6 %85 @53
  %87:i1[BK] = lt %43 %86 @53
  %88:bf16 = constant 0.0 @53
  %89:i64[BK;BN] = add %74 %73 @53
  %90:i1[BK;BN] = view %87 0 @53
  %91:bf16[BK;BN] = load b %89 %90 %88 @53 y
  %92:fp32[BM;BN] = dot %83 %91 %75 @54 acc
  %93:i32 = constant BK @55
  %94:i32 = mul %93 %8 @55
  %95:i64 = convert %94 @55
  %96:i64 = add %71 %95 @55
  %97:i32 = constant BK @56
  %98:i32 = mul %97 %9 @56
  %99:i64 = convert %98 @56
  %100:i64 = add %73 %99 @56
  %101:i64 %102:i64[BM;BK] %103:i64 %104:i64[BK;BN] %105:fp32[BM;BN] = end %96 %72 %100 %74 %92 @51
  %106:i1[BM] = lt %36 %4 @57
  %107:i1[BN] = lt %42 %5 @57
  %108:i1[BM;BN] = view %106 0 @57
  %109:i1[BM;BN] = view %107 1 @57
  %110:i1[BM;BN] = and %108 %109 @57 inside
  %111:i32[BM] = mul %36 %11 @58
  %112:i64[BM] = convert %111 @58
  %113:i64[BM] = add %3 %112 @58
  %114:i32[BN] = mul %42 %12 @58
  %115:i64[BN] = convert %114 @58
  %116:i64[BM;BN] = view %113 0 @58
  %117:i64[BM;BN] = view %115 1 @58
  %118:i64[BM;BN] = add %116 %117 @58
  %119:bf16[BM;BN] = convert %105 @58
  %120:i64[BM;BN] = add %118 %3 @58
  store c %120 %110 %119 @58
